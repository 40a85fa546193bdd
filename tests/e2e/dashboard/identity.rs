//! Who sees what: Skerry's own user everything, and others what Kubernetes lets them read.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::{Value, json};

use super::browser::{Browser, ENTER};
use super::{assert_says, site, walk};
use crate::harness::{TestHome, output};
use crate::slice::request;

#[test]
fn loopback_is_open_to_its_user_under_its_own_name_and_elsewhere_a_token_sees_only_what_it_may_read() {
    let test = TestHome::new();
    let said = test.run(&["up", "--listen", "127.0.0.4"]);
    let up: Value = serde_json::from_str(&test.run(&["up", "-o", "json"])).unwrap();
    let [own, public] = ["dashboardUrl", "publicDashboardUrl"].map(|field| up[field].as_str().unwrap());
    assert_says(&said, &[own, public, "http://127.0.0.1:", "https://127.0.0.4:"]);
    let browser = Browser::start(&test);
    assert_says(&walk(&browser, own, "empty")["/"], &["Nothing is here yet"]);

    test.add_hosts(&["lent"]);
    test.apply(&site("volos", "volos-edge", "edge", [22.94, 39.36], &["lent"]));
    let [ada, _] = ["ada", "bob"].map(|tenant| {
        let kubeconfig = test.file(tenant, test.run(&["tenant", "add", tenant]));
        let spec = json!({"duration": "2h", "infrastructure": {"nodes": {"count": 1}}});
        test.apply(&request("SliceRequest", tenant, &format!("work-of-{tenant}"), spec));
        test.wait_for(
            &format!("slr/work-of-{tenant} -n {tenant}"),
            if tenant == "ada" { "Ready" } else { "WaitingForHosts" },
        );
        test.kubectl(&["--kubeconfig", &kubeconfig, "config", "view", "--raw", "-o", "jsonpath={..token}"])
    });

    assert_says(&test.curl(own, &[]).1, &["volos-edge", "work-of-bob"]);
    let (status, page) = test.curl(own, &["-H", "Host: lab.example"]);
    assert!(status == 403 && !page.contains("volos"), "{page}");
    assert_eq!(test.curl(own, &["-X", "POST"]).0, 405);
    assert_says(&test.curl(&format!("{own}/slices/"), &["-L"]).1, &["work-of-bob"]);
    let as_another_account = |arguments: &[&str]| {
        output(
            Command::new("curl").uid(54321).args(["-qsS", "--noproxy", "*", "-w", "%{http_code}", own]).args(arguments),
        )
        .unwrap()
    };
    let (anonymous, signed_in) = (as_another_account(&[]), as_another_account(&["--oauth2-bearer", &ada]));
    assert!(anonymous.ends_with("401") && !anonymous.contains("volos"), "{anonymous}");
    assert!(signed_in.ends_with("200") && !signed_in.contains("volos"), "{signed_in}");
    assert_says(&test.curl(&format!("{own}/metrics"), &[]).1, &[r#"skerry_dashboard_pages_total{code="403"} 1"#]);
    assert_eq!(["readyz", "metrics"].map(|path| test.curl(&format!("{public}/{path}"), &[]).0), [200, 401]);
    let refusal = test.try_run(&["dashboard", "--listen", "0.0.0.0:8080"]).unwrap_err();
    assert!(refusal.contains("use --listen-tls"), "{refusal}");

    browser.open(public);
    browser.inspect("sign-in");
    browser.sign_in("forged");
    browser.wait_for("does not accept that token");
    browser.open(public);
    browser.sign_in(&ada);
    browser.wait_for("system:serviceaccount:ada:");
    let pages = walk(&browser, public, "tenant");
    assert_says(&pages["/slices"], &["work-of-ada", "1 h 5", "min left", "lent", "Holder", "nobody can log in"]);
    browser.open(&format!("{public}/slices"));
    browser.tab_to("#search input");
    browser.press(&format!("nothing{ENTER}"));
    browser.wait_for("0 of 1 found");
    assert_says(&pages["/hosts"], &["no hosts that you may list"]);
    for (path, page) in &pages {
        assert!(!page.contains("bob") && !page.contains("volos"), "{path}: {page}");
        assert_eq!(test.curl(&format!("{public}{path}"), &[]).0, 401, "{path}");
    }

    // To list a cluster is not to look inside it.
    let cluster = pages.keys().find(|path| path.starts_with("/clusters/ada/")).unwrap();
    for line in [
        "serviceaccount clerk",
        "role clerk --verb=list --resource=clusters.skerry.dev",
        "rolebinding clerk --role=clerk --serviceaccount=ada:clerk",
    ] {
        test.kubectl(&Vec::from_iter(["-n", "ada", "create"].into_iter().chain(line.split(' '))));
    }
    let clerk = test.kubectl(&["-n", "ada", "create", "token", "clerk"]);
    let bob = test.kubectl(&["-n", "bob", "create", "token", "default"]);
    let statuses = |end: &str| {
        [&ada, &clerk, &bob].map(|token| test.curl(&format!("{public}{cluster}{end}"), &["--oauth2-bearer", token]).0)
    };
    assert_eq!(statuses(""), [200, 200, 404]);
    for end in ["/nodes", "/workloads"] {
        assert_eq!(statuses(end), [200, 403, 404], "{end}");
    }
    assert_eq!(statuses("/workloads/a/b")[1..], [403, 404]);

    browser.open(&format!("{public}/slices"));
    test.kubectl(&["-n", "ada", "delete", "rolebinding", "skerry:tenant"]);
    browser.wait_for("no slices that you may list");
    browser.tab_to("#sign-out");
    browser.press(ENTER);
    browser.wait_for("Sign in");

    // A page that cannot be renewed says so, and catches up after a restart.
    browser.open(own);
    test.management().down().unwrap();
    browser.wait_for("Out of date");
    let since = browser.evaluate("getComputedStyle(document.querySelector('#live .lost'), '::after').content");
    assert_says(since.as_str().unwrap(), &["since", "UTC"]);
    browser.tab_to("#live");
    browser.press(ENTER);
    assert_says(&browser.text(), &["Out of date"]);
    test.run(&["up"]);
    browser.wait_for("Live");
}
