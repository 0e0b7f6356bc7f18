apiVersion: v2
name: stockledger
description: Processors and servers of one stockledger flow, on a Kafka cluster that you already have
type: application
version: 0.1.0
kubeVersion: ">=1.27.0-0"
