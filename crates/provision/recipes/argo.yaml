format: 1
summary: Argo Workflows, and optionally a first workflow
version: v4.1.6
checked:
  how: read
  against: https://raw.githubusercontent.com/argoproj/argo-workflows/main/docs/installation.md
  unconfirmed: The contents of this release's install.yaml, and so the names of its Deployments.
distributions: [vanilla, k3s, k0s, microk8s]
deadline: 15m
parameters:
  workflow: {about: "A workflow to submit once: a file of Argo's examples, or a URL", default: ""}
script: |
  only_on_first
  fetch "https://github.com/argoproj/argo-workflows/releases/download/$version/install.yaml" download.yaml
  mv download.yaml argo.yaml
  ensure namespace argo
  apply --namespace=argo --filename=argo.yaml >/dev/null
  # A workflow that names no account runs as the default one, and has to report its results.
  ensure role executor --namespace=argo --verb=create,patch --resource=workflowtaskresults.argoproj.io
  ensure rolebinding executor --namespace=argo --role=executor --serviceaccount=argo:default

  workflow=${parameters[workflow]}
  if [[ -n $workflow ]] && ! grep -qsxF -e "$workflow" submitted; then
    examples=https://raw.githubusercontent.com/argoproj/argo-workflows/$version/examples
    if [[ $workflow == *://* ]]; then fetch "$workflow" workflow.yaml; else fetch "$examples/$workflow" workflow.yaml; fi
    kubectl create --namespace=argo --filename=workflow.yaml
    printf '%s\n' "$workflow" >submitted
  fi
ready: |
  only_on_first
  rolled_out argo deployment/workflow-controller deployment/argo-server
uninstall: |
  [[ -f argo.yaml ]] || exit 0
  kubectl delete --ignore-not-found --wait=false --namespace=argo --filename=argo.yaml
  kubectl delete --ignore-not-found --wait=false namespace argo
