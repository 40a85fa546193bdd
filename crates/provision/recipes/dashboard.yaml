format: 1
summary: Kubernetes Dashboard, which is archived upstream
checked: {how: read, against: "https://github.com/kubernetes/website/issues/54042"}
retired: >-
  it was archived in January 2026 and gets no more fixes; use kubeview, or install Headlamp, which upstream recommends
