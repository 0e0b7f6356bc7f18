package disk

import (
	"strconv"
	"unsafe"

	"golang.org/x/sys/windows"
)

// timeOfDay is Windows's SYSTEM_TIMEOFDAY_INFORMATION.
type timeOfDay struct {
	bootTime, currentTime, timeZoneBias int64
	timeZoneID, reserved                uint32
	// bootTimeBias is how far setting the clock has moved bootTime.
	bootTimeBias, sleepTimeBias int64
}

// BootID returns a text that changes whenever the machine boots, or "" if the system has none.
func BootID() string {
	var info timeOfDay
	size := uint32(unsafe.Sizeof(info))
	err := windows.NtQuerySystemInformation(windows.SystemTimeOfDayInformation, unsafe.Pointer(&info), size, nil)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.bootTime-info.bootTimeBias, 10)
}
