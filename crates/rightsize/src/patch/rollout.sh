# A Rollout takes no strategic merge patch. This merges one into its template here, and prints a JSON patch of the result.
rollout_patch() {
  template=$(kubectl get rollout "$2" --namespace "$1" --output 'jsonpath={.spec.template}') || return
  merged() {
    printf '{"apiVersion":"apps/v1","kind":"Deployment","spec":{"template":%s}}' "${template:-null}" |
      kubectl patch --local --filename - --patch "$1" --output "jsonpath=$2"
  }
  names='{.spec.template.spec.containers[*].name} {.spec.template.spec.initContainers[*].name}'
  if [ "$(merged '{}' "$names" | wc -w)" != "$(merged "$3" "$names" | wc -w)" ]; then
    echo "The template of the Rollout $1/$2 lacks one of these containers; run skerry recommend with --live." >&2
    return 1
  fi
  printf '[{"op":"test","path":"/spec/template","value":%s},{"op":"replace","path":"/spec/template","value":%s}]' \
    "$template" "$(merged "$3" '{.spec.template}')"
}
