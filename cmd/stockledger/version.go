package main

import "runtime/debug"

// releaseVersion is set by the linker, in .goreleaser.yaml and the Dockerfile.
var releaseVersion string

// version returns the release's version or, in any other build, what Go recorded.
func version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
