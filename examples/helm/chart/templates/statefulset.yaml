apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: demo-store
spec:
  selector:
    matchLabels:
      app: demo-store
  template:
    metadata:
      labels:
        app: demo-store
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      containers:
        - name: store
          image: {{ .Values.image }}
          command: ["sh", "-c", "echo \"PEER is $PEER\"; exec sleep 86400"]
