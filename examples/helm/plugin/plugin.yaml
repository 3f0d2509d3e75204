apiVersion: v1
name: podinit
version: 0.5.0
type: postrenderer/v1
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: podinit
      args: [patch, --emit, manifest]
