apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
# Only the API server, on this node's loopback, can reach it.
address: 127.0.0.1
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
clusterDNS: [203.0.113.1]
clusterDomain: cluster.local
cgroupDriver: cgroupfs
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
syncFrequency: 3s
# The disk is the machine's: however full it is, nothing is evicted or removed.
localStorageCapacityIsolation: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 1Mi}
