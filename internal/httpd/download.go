package httpd

import (
	"net/http"
	"time"
)

// LiftDeadline lets an answer take longer than requestTimeout. A caller that stalls is still cut off.
func LiftDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // if the connection is gone, a write says so
}

// BreakOff ends an answer that has begun, so that the caller cannot take it for whole. It does not return.
func BreakOff(r *http.Request) {
	// Only a reset tells a proxy that speaks HTTP/1.0, whose answers all end with their connections.
	if c := connectionOf(r); c.TCPConn != nil {
		_ = c.SetLinger(0)
		_ = c.Close()
	}
	panic(http.ErrAbortHandler)
}
