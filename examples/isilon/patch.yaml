spec:
  template:
    metadata:
      annotations:
        podinit/undo: '{"version":5,"containers":[{"name":"driver","wrapper":["/bin/sh","/podinit/entrypoint.sh"],"handlers":{"probe":["/bin/sh","/podinit/_values.sh"],"hook":["/bin/sh","/podinit/_values.sh"]},"mounts":["/podinit"]}],"volumes":["podinit","podinit-templates"],"envCopy":{"container":"driver"},"checksums":"78c0cc b9f5ba 359814 aee862 9e626f f64106 5696bb a57996 5b0035 3a36eb"}'
    spec:
      containers:
        - name: driver
          command:
            - /bin/sh
            - /podinit/entrypoint.sh
            - /csi-isilon
          $setElementOrder/volumeMounts:
            - mountPath: /var/lib/kubelet/plugins/csi-isilon
            - mountPath: /podinit
          volumeMounts:
            - name: podinit
              mountPath: /podinit
              readOnly: true
      $setElementOrder/volumes:
        - name: driver-path
        - name: podinit
        - name: podinit-templates
      volumes:
        - name: podinit
          emptyDir:
            medium: Memory
        - name: podinit-templates
          configMap:
            name: isilon-podinit
      initContainers:
        - name: podinit
          image: registry.example/podinit:0.5.0
          args:
            - render
            - --nic
            - ens33,enp5s0
            - --var
            - X_CSI_NODE_IP
            - --wait
            - 60s
            - --template
            - /podinit-templates
            - --plain-script
            - --placeholders
            - --via
            - script
            - --output-dir
            - /podinit
            - --report
            - /dev/termination-log
          env:
            - name: X_CSI_MODE
              value: node
            - name: X_CSI_NODE_IP
              value: "<podinit:X_CSI_NODE_IP>"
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
            - name: podinit-templates
              mountPath: /podinit-templates
              readOnly: true
