package kafka

import "github.com/twmb/franz-go/pkg/kadm"

// Admin administers the cluster over the client's own secured connection.
func (c *Client) Admin() *kadm.Client { return c.admin }
