package replay

// An offsetSet has a bit for each offset, in words of 64.
type offsetSet map[int64]uint64

func (s offsetSet) add(offset int64) { s[offset/64] |= 1 << (offset % 64) }

func (s offsetSet) has(offset int64) bool { return s[offset/64]&(1<<(offset%64)) != 0 }
