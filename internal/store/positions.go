package store

import "strconv"

// PositionKey is that of the MetaRow in which a store of a whole topic says how far its rows
// reach in one partition. Like the checkpoint, it is the same in every layout.
func PositionKey(partition int32) []byte { return []byte("position-" + strconv.Itoa(int(partition))) }

// Positions reads that row for each partition.
func (db *DB) Positions(partitions int32) (positions []int64, err error) {
	positions = make([]int64, partitions)
	for p := range partitions {
		positions[p], err = db.Number(RowKey(MetaRow, PositionKey(p)))
		if err != nil {
			return nil, err
		}
	}
	return positions, nil
}

// PeekPositions is Peek for a store of a whole topic.
func (d *Dir) PeekPositions(name string, partitions int32) []int64 {
	db, err := d.OpenToRead(name)
	if err != nil {
		return make([]int64, partitions)
	}
	defer db.close()
	positions, err := db.Positions(partitions)
	if err != nil {
		return make([]int64, partitions)
	}
	return positions
}
