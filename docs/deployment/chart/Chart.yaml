apiVersion: v2
name: epochseal
description: A cluster of epochseal nodes that seals Kafka topics
type: application
version: 0.2.0
