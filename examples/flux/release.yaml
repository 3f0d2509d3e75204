apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: demo
spec:
  interval: 10m
  releaseName: demo
  targetNamespace: storage
  chart:
    spec:
      chart: demo
      sourceRef:
        kind: HelmRepository
        name: charts
  postRenderers:
    - kustomize:
        patches:
          - patch: |
              apiVersion: apps/v1
              kind: DaemonSet
              metadata:
                name: demo
              spec:
                template:
                  metadata:
                    annotations:
                      podinit/undo: '{"version":5,"containers":[{"name":"app","wrapper":["/podinit/podinit","exec","--cidr","10.91.0.0/24","--var","NODE_IP","--wait","60s","--record","/podinit-run/app.json","--placeholders","--"],"handlers":{"probe":["/podinit/podinit","env","--"],"hook":["/podinit/podinit","env","--"]},"placeholders":["NODE_IP"],"env":{"NODE_IP":[{"name":"NODE_IP","valueFrom":{"fieldRef":{"fieldPath":"status.hostIP"}}}],"PODINIT_VALUES":[],"PODINIT_PROBE_HOST":[]},"mounts":["/podinit","/podinit-run"]}],"volumes":["podinit","podinit-run"],"checksums":"2da620 058908 7fd9b1 aee862 736e39 f64106 5696bb a57996 7f346b 439d63 e3082a f78827 684d2c"}'
                  spec:
                    containers:
                      - name: app
                        command:
                          - /podinit/podinit
                          - exec
                          - --cidr
                          - 10.91.0.0/24
                          - --var
                          - NODE_IP
                          - --wait
                          - 60s
                          - --record
                          - /podinit-run/app.json
                          - --placeholders
                          - "--"
                          - sh
                          - -c
                          - 'echo "NODE_IP is $NODE_IP"; exec sleep 86400'
                        env:
                          - name: NODE_IP
                            valueFrom: null
                            value: "<podinit:NODE_IP>"
                          - name: PODINIT_VALUES
                            value: '["--cidr","10.91.0.0/24","--var","NODE_IP","--record=/podinit-run/app.json"]'
                          - name: PODINIT_PROBE_HOST
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: status.podIP
                        volumeMounts:
                          - name: podinit
                            mountPath: /podinit
                            readOnly: true
                          - name: podinit-run
                            mountPath: /podinit-run
                    initContainers:
                      - name: podinit
                        image: registry.example/podinit:0.5.0
                        args:
                          - render
                          - --cidr
                          - 10.91.0.0/24
                          - --var
                          - NODE_IP
                          - --wait
                          - 60s
                          - --via
                          - exec
                          - --output-dir
                          - /podinit
                          - --report
                          - /dev/termination-log
                        env:
                          - name: NODE_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: spec.nodeName
                          - name: POD_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.name
                          - name: POD_NAMESPACE
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.namespace
                          - name: HOST_IP
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: status.hostIP
                        resources: {}
                        securityContext:
                          allowPrivilegeEscalation: false
                          capabilities:
                            drop:
                              - ALL
                          readOnlyRootFilesystem: true
                          runAsNonRoot: true
                        terminationMessagePolicy: FallbackToLogsOnError
                        volumeMounts:
                          - name: podinit
                            mountPath: /podinit
                    volumes:
                      - name: podinit
                        emptyDir: {}
                      - name: podinit-run
                        emptyDir: {}
              ---
              apiVersion: apps/v1
              kind: StatefulSet
              metadata:
                name: demo-store
              spec:
                template:
                  metadata:
                    annotations:
                      cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: podinit,podinit-run
                      podinit/undo: '{"version":5,"containers":[{"name":"store","wrapper":["/podinit/podinit","exec","--cidr","10.91.0.0/24","--var","X_NODE_IP","--set","PEER={{ ip | hostport(2380) }}","--wait","60s","--record","/podinit-run/store.json","--placeholders","--"],"handlers":{"probe":["/podinit/podinit","env","--"],"hook":["/podinit/podinit","env","--"]},"placeholders":["PEER","X_NODE_IP"],"env":{"PEER":[],"X_NODE_IP":[],"PODINIT_POD_NODE_NAME":[],"PODINIT_POD_POD_NAME":[],"PODINIT_POD_POD_NAMESPACE":[],"PODINIT_POD_HOST_IP":[],"PODINIT_VALUES":[],"PODINIT_PROBE_HOST":[]},"mounts":["/podinit","/podinit-run"]}],"volumes":["podinit","podinit-run"],"evictable":true,"checksums":"9b7f60 058908 aee862 ffcecd 9e8603 f64106 5696bb a57996 d3e3df 22eafd 0e936a c26f5f f42a26 9610b6 d9c957 3f08d5 f78827 684d2c"}'
                  spec:
                    containers:
                      - name: store
                        command:
                          - /podinit/podinit
                          - exec
                          - --cidr
                          - 10.91.0.0/24
                          - --var
                          - X_NODE_IP
                          - --set
                          - "PEER={{ ip | hostport(2380) }}"
                          - --wait
                          - 60s
                          - --record
                          - /podinit-run/store.json
                          - --placeholders
                          - "--"
                          - sh
                          - -c
                          - 'echo "PEER is $PEER"; exec sleep 86400'
                        env:
                          - name: X_NODE_IP
                            value: "<podinit:X_NODE_IP>"
                          - name: PEER
                            value: "<podinit:PEER>"
                          - name: PODINIT_POD_NODE_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: spec.nodeName
                          - name: PODINIT_POD_POD_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.name
                          - name: PODINIT_POD_POD_NAMESPACE
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.namespace
                          - name: PODINIT_POD_HOST_IP
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: status.hostIP
                          - name: PODINIT_VALUES
                            value: '["--cidr","10.91.0.0/24","--var","X_NODE_IP","--set","PEER={{ ip | hostport(2380) }}","--record=/podinit-run/store.json"]'
                          - name: PODINIT_PROBE_HOST
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: status.podIP
                        volumeMounts:
                          - name: podinit
                            mountPath: /podinit
                            readOnly: true
                          - name: podinit-run
                            mountPath: /podinit-run
                    initContainers:
                      - name: podinit
                        image: registry.example/podinit:0.5.0
                        args:
                          - render
                          - --cidr
                          - 10.91.0.0/24
                          - --var
                          - X_NODE_IP
                          - --set
                          - "PEER={{ ip | hostport(2380) }}"
                          - --wait
                          - 60s
                          - --via
                          - exec
                          - --output-dir
                          - /podinit
                          - --report
                          - /dev/termination-log
                        env:
                          - name: NODE_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: spec.nodeName
                          - name: POD_NAME
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.name
                          - name: POD_NAMESPACE
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: metadata.namespace
                          - name: HOST_IP
                            valueFrom:
                              fieldRef:
                                apiVersion: v1
                                fieldPath: status.hostIP
                        resources: {}
                        securityContext:
                          allowPrivilegeEscalation: false
                          capabilities:
                            drop:
                              - ALL
                          readOnlyRootFilesystem: true
                          runAsNonRoot: true
                        terminationMessagePolicy: FallbackToLogsOnError
                        volumeMounts:
                          - name: podinit
                            mountPath: /podinit
                    volumes:
                      - name: podinit
                        emptyDir: {}
                      - name: podinit-run
                        emptyDir: {}
