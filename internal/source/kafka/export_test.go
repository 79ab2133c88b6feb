package kafka

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Hindered returns c with a function that is called before each request is sent, with the
// request's key.
func (c Connection) Hindered(before func(key int16)) Connection {
	c.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return hinderedConn{conn, before}, nil
	}
	return c
}

type hinderedConn struct {
	net.Conn
	before func(key int16)
}

func (c hinderedConn) Write(request []byte) (int, error) {
	c.before(int16(request[4])<<8 | int16(request[5]))
	return c.Conn.Write(request)
}

// Admin administers the cluster over the client's own secured connection.
func (c *Client) Admin() *kadm.Client { return c.admin }
