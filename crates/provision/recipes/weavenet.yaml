format: 1
summary: Weave Net, which is archived upstream
role: fabric
checked: {how: read, against: "https://github.com/weaveworks/weave/issues/4003"}
retired: Weaveworks, which developed it, closed in 2024; use flannel, or calico for network policy
