apiVersion: v2
name: option
version: 0.1.0
