# The image that you built from docs/deployment/Dockerfile, with its tag or digest.
image: ""
imagePullSecrets: []

# Nodes beyond the number of Kafka partitions have nothing to seal.
nodes: 3

# The config file of every node: any flag of `epochseal run`, without its dashes.
# These five are required. Passwords and tokens belong in secrets.environment.
settings:
  # It names the consumer group too, so each release on the same brokers or NATS servers needs its own.
  pipeline: ""
  brokers: []
  nats: ""
  archive: ""
  ledger: ""

# The names of Secrets that you have created. The chart holds no secret itself.
secrets:
  # Has the key signer.key. Leave it empty if settings.signing-key names a key in Vault.
  signingKey: ""
  # Has ca.crt, tls.crt and tls.key, for mutual TLS between the nodes. Required.
  clusterTLS: ""
  # Its keys become variables, such as EPOCHSEAL_HTTP_TOKEN and AWS_SECRET_ACCESS_KEY. They cannot override settings.
  environment: ""
  # Its keys become files in /etc/epochseal/files, which settings such as kafka-ca can name.
  files: ""

# The --memory of each node. Its pod gets 384 MiB more, which is the documented overhead.
memoryMiB: 1024
cpu: "1"

# Each node's volume, which holds its --dir.
volume:
  size: 10Gi
  storageClass: ""

# Where a node listens within its pod. Use "::" in a cluster without IPv4.
listen: 0.0.0.0
ports:
  http: 8080
  cluster: 7946

serviceAccountName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
