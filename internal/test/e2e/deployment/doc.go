// Package deployment tests the Dockerfile and the Helm chart under docs/deployment, with Buildah and Helm
// and without Kubernetes. `make test-deployment` runs it.
package deployment
