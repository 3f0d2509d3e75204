port: 6379
nodeName: ""
