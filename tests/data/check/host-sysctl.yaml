{kind: Pod, metadata: {name: a}, spec: {hostNetwork: true, securityContext: {sysctls: [{name: net.core.somaxconn}]}, containers: [{name: a, image: a}]}} # finds: host-sysctl, net.core.somaxconn, hostNetwork
---
{kind: Pod, metadata: {name: a}, spec: {hostIPC: true, securityContext: {sysctls: [{name: kernel/shmmax}]}, containers: [{name: a, image: a}]}} # finds: host-sysctl, hostIPC
---
{kind: Pod, metadata: {name: a}, spec: {hostNetwork: true, securityContext: {sysctls: [{name: kernel.shmmax}]}, containers: [{name: a, image: a}]}}
---
{kind: Pod, metadata: {name: a}, spec: {securityContext: {sysctls: [{name: net.core.somaxconn}]}, containers: [{name: a, image: a}]}}
