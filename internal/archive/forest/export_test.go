package forest

// Limit lowers the bounds on a batch and on a payload that is loaded, until restore is called.
func Limit(nodes int, payloadBytes int64) (restore func()) {
	oldNodes, oldBytes := batchNodes, streamedBytes
	batchNodes, streamedBytes = nodes, payloadBytes
	return func() { batchNodes, streamedBytes = oldNodes, oldBytes }
}
