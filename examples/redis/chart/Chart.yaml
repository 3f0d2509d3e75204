apiVersion: v2
name: redis
version: 1.0.0
