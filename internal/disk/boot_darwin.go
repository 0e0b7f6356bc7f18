package disk

import "golang.org/x/sys/unix"

// BootID returns a text that changes whenever the machine boots, or "" if the system has none.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}
