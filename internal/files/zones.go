package files

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stockledger/stockledger/codec"
)

// abbreviations have one meaning in practice, which is this offset from UTC in hours.
var abbreviations = map[string]float64{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "MET": 1, "MEZ": 1, "CEST": 2, "MEST": 2, "MESZ": 2,
	"EET": 2, "EEST": 3, "MSK": 3, "TRT": 3, "IDT": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3,
	"PKT": 5, "ICT": 7, "WIB": 7, "HKT": 8, "SGT": 8, "MYT": 8, "PHT": 8, "JST": 9, "KST": 9,
	"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"BRT": -3, "ART": -3, "COT": -5, "NST": -3.5, "NDT": -2.5, "ADT": -3, "EST": -5, "EDT": -4, "CDT": -5,
	"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}

// sharedAbbreviations each belong to several zones, such as these.
var sharedAbbreviations = map[string][]string{
	"AST": {"America/Halifax", "Asia/Riyadh"},
	"BST": {"Europe/London", "Asia/Dhaka"},
	"CST": {"America/Chicago", "Asia/Shanghai"},
	"GST": {"Asia/Dubai", "Atlantic/South_Georgia"},
	"IST": {"Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"},
}

// zoneNames are the names, after fold, that Rails and Windows give to zones, as Square and Shopify write them.
var zoneNames = map[string]string{
	"easterntimeuscanada": "America/New_York", "centraltimeuscanada": "America/Chicago",
	"mountaintimeuscanada": "America/Denver", "pacifictimeuscanada": "America/Los_Angeles",
	"atlantictimecanada": "America/Halifax", "arizona": "America/Phoenix", "alaska": "America/Juneau",
	"hawaii": "Pacific/Honolulu", "edinburgh": "Europe/London", "osaka": "Asia/Tokyo", "canberra": "Australia/Sydney",
	"et": "America/New_York", "ct": "America/Chicago", "mt": "America/Denver", "pt": "America/Los_Angeles",
}

var (
	offsetText = regexp.MustCompile(`^(?:GMT|UTC)? ?([+-])([01]?\d)(?::?([0-5]\d))?(?: \(.*\)| [A-Z]{3,4})?$`)
	zoneName   = regexp.MustCompile(`^[A-Z][A-Za-z_/-]+$`)
	// loadedZones has a *time.Location for each name that was found, since loading one reads a file.
	loadedZones sync.Map
)

// inZone places an ISO 8601 time that has no zone in the one that a file names.
func (s Spelling) inZone(local, name string) (iso, doubt string) {
	asUTC, err := codec.ParseTime([]byte(local), time.UTC)
	if err != nil {
		return local, ""
	}
	zone, doubt := s.zoneNamed(name, asUTC.Year())
	if zone == nil {
		return "", doubt
	}
	t, err := codec.ParseTime([]byte(local), zone)
	if err != nil {
		return "", err.Error()
	}
	return t.Format(time.RFC3339Nano), ""
}

// zoneNamed reads an offset, an abbreviation or a zone's name. It returns a zone or a doubt.
func (s Spelling) zoneNamed(name string, year int) (zone *time.Location, doubt string) {
	upper := strings.ToUpper(name)
	if m := offsetText.FindStringSubmatch(upper); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + "0" + m[3])
		return time.FixedZone(name, hours*3600+minutes*60), ""
	}
	if offset, isOwn := s.ownOffset(upper, year); isOwn {
		return time.FixedZone(name, offset), ""
	}
	if hours, isKnown := abbreviations[upper]; isKnown {
		return time.FixedZone(name, int(hours*3600)), ""
	}
	if zones := sharedAbbreviations[upper]; zones != nil {
		return nil, fmt.Sprintf("is in %s, which has several meanings: say which with --timezone %s",
			upper, strings.Join(zones, " or "))
	}
	if zone := loadZone(name); zone != nil {
		return zone, ""
	}
	return nil, fmt.Sprintf("is in the unknown time zone %.40q: write an offset or an IANA name in its place", name)
}

// ownOffset looks for an abbreviation among those of --timezone, in winter and in summer.
func (s Spelling) ownOffset(abbreviation string, year int) (offset int, isOwn bool) {
	if s.zone == nil {
		return 0, false
	}
	for _, month := range []time.Month{time.January, time.July} {
		name, offset := time.Date(year, month, 1, 0, 0, 0, 0, s.zone).Zone()
		isNumbered := name[0] == '+' || name[0] == '-' // the zone database has no abbreviation for it
		if name == abbreviation || isNumbered && slices.Contains(sharedAbbreviations[abbreviation], s.zone.String()) {
			return offset, true
		}
	}
	return 0, false
}

// loadZone finds a zone by its IANA name, its city or one of zoneNames. It returns nil if there is none.
func loadZone(name string) *time.Location {
	if zone, isLoaded := loadedZones.Load(name); isLoaded {
		return zone.(*time.Location)
	}
	candidates := []string{zoneNames[fold(name)], name}
	for _, region := range []string{"Europe/", "Australia/", "Asia/", "America/", "Pacific/", "Africa/"} {
		candidates = append(candidates, region+strings.ReplaceAll(name, " ", "_"))
	}
	for _, candidate := range candidates {
		if !zoneName.MatchString(candidate) || !strings.Contains(candidate, "/") {
			continue
		}
		if zone, err := time.LoadLocation(candidate); err == nil {
			loadedZones.Store(name, zone)
			return zone
		}
	}
	return nil
}
