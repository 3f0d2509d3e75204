{kind: Namespace, metadata: {name: base, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{kind: Namespace, metadata: {name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{kind: Namespace, metadata: {name: open, labels: {pod-security.kubernetes.io/enforce: privileged}}}
---
{kind: Namespace, metadata: {name: warned, labels: {pod-security.kubernetes.io/warn: baseline}}}
---
{kind: Namespace, metadata: {name: patched, labels: {pod-security.kubernetes.io/enforce: baseline}}}
---
{kind: Namespace, metadata: {name: patched, labels: {pod-security.kubernetes.io/enforce: privileged}}}
---
{kind: Pod, metadata: {name: a, namespace: base}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}} # finds: pod-security, baseline, its hostNetwork, privileged
---
{kind: Pod, metadata: {name: a, namespace: strict}, spec: {volumes: [{name: a, hostPath: {path: /a}}], containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 1}]}]}} # finds: pod-security, restricted, host ports, hostPath
---
{kind: Pod, metadata: {name: a, namespace: base}, spec: {hostNetwork: false, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 0}]}]}}
---
{kind: Pod, metadata: {name: a, namespace: base, uid: admitted}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}
---
{kind: Pod, metadata: {name: a, namespace: open}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}
---
{kind: Pod, metadata: {name: a, namespace: warned}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}
---
{kind: Pod, metadata: {name: a, namespace: patched}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}
---
{kind: Pod, metadata: {name: a, labels: {}}, spec: {hostNetwork: true, containers: [{name: a, image: a}]}}
