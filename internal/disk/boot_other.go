//go:build !darwin && !windows

package disk

import "os"

// BootID returns a text that changes whenever the machine boots, or "" if the system has none.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}
