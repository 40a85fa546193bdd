//! The patterns of the schemas, and each one in plain words.

pub(crate) const NAME: &str = r"^[a-zA-Z0-9-._~%!$&'()*+,;=@]+$";
pub(crate) const EDGE_ZONE: &str = "-edge";
pub(crate) const RANGE: &str = r"^([0-9]{1,3}\.){3}[0-9]{1,3}(\/([0-9]|[1-2][0-9]|3[0-2]))?$";
pub(crate) const EMAIL: &str = r"^[\w-\.]+@([\w-]+\.)+[\w-]{2,4}$";
pub(crate) const SHA256: &str = "^[0-9a-f]{64}$";
pub(crate) const VM_ID: &str = "^[0-9a-f]{12}$";
pub(crate) const MAC: &str = "^([0-9a-f]{2}:){5}[0-9a-f]{2}$";
pub(crate) const QUANTITY: &str = r"^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$";
pub(crate) const CONDITION_TYPE: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][- A-Za-z0-9_.]*)?[A-Za-z0-9])$";
pub(crate) const CONDITION_REASON: &str = r"^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$";

/// What follows a value that does not match: the cause, and the remedy.
pub fn complaint(pattern: &str) -> Option<&'static str> {
    Some(match pattern {
        NAME => {
            "is not a name; use only letters from a to z, digits and punctuation such as '-', '.' and '_', with no spaces"
        }
        EDGE_ZONE => {
            "does not contain \"-edge\", which this API requires; for a site of another name, leave zone out and name \
             the site in the annotation skerry.dev/site"
        }
        RANGE => "is not an IPv4 range like 10.244.0.0/16",
        EMAIL => {
            "is not an e-mail address that this field takes, like ada@example.org, with only a to z, digits, '.', '-' \
             and '_' and an ending of 2 to 4 letters; list any other user name in spec.admins"
        }
        SHA256 => "is not a SHA-256 hash; give the 64 digits and lower-case letters that `sha256sum` prints",
        VM_ID => "is not a VM's id, which has 12 hexadecimal digits; Skerry sets it, so leave it as it was",
        MAC => "is not a MAC address in lower case, like 02:53:c0:00:02:32",
        QUANTITY => "is not a quantity, such as 500m, 2 or 4Gi",
        CONDITION_TYPE | CONDITION_REASON => "is not a word like Ready",
        _ => return None,
    })
}
