package documents

import (
	"bytes"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/stockledger/stockledger/internal/store"
)

// A bucket is the terms that share rows: those with the same first byte and the same byte of a hash.
// So a million rare terms need few rows, and a listing reads a 256th of the terms of its kind.
type bucket [bucketBytes]byte

const bucketBytes = 2

func bucketOf(term string) bucket {
	if term == "" {
		return bucket{}
	}
	return bucket{term[0], byte(xxhash.Sum64String(term))}
}

// periodBytes of a place are its period, of about three days. No row has postings
// of two periods, so a listing need not read the periods before its cursor's.
const periodBytes = 2

// A posting puts a document in a term's list. It is the term's bucket, a place, an address and the term.
type posting []byte

func appendPosting(dst posting, d *newDocument, term string) posting {
	b := bucketOf(term)
	dst = append(dst, b[:]...)
	dst = append(dst, d.place[:]...)
	dst = d.address.appendTo(dst)
	return append(dst, term...)
}

func (p posting) bucket() bucket { return bucket(p) }
func (p posting) place() []byte  { return p[bucketBytes:][:placeBytes] }

func (p posting) address() address {
	at, _ := cutAddress(p[bucketBytes+placeBytes:])
	return at
}

func (p posting) hasTerm(term string) bool {
	_, rest := cutAddress(p[bucketBytes+placeBytes:])
	return string(rest) == term
}

// putPostings lists documents under their terms. Each row's postings are in the order of their places.
func putPostings(w *store.Write, documents []newDocument) {
	newestFirst := make([]*newDocument, len(documents))
	for i := range documents {
		newestFirst[i] = &documents[len(documents)-1-i]
	}
	slices.SortFunc(newestFirst, func(a, b *newDocument) int { return bytes.Compare(a.place[:], b.place[:]) })

	var postings store.RowLog
	var p posting
	var label []byte
	for _, d := range newestFirst {
		label = append(label[:0], d.Label...)
		p = appendPosting(p[:0], d, "") // the list of all documents
		postings.Add(p, label)
		for _, term := range d.Terms {
			p = appendPosting(p[:0], d, term)
			postings.Add(p, label)
		}
	}

	rows := postingWriter{write: w}
	for row := range postings.DescendingByPrefix(bucketBytes) {
		rows.add(row.Key, row.Value)
	}
	rows.flush()
}

// A postingWriter gathers postings, which come bucket by bucket, into rows.
type postingWriter struct {
	write  *store.Write
	first  posting
	page   store.Page
	packed []byte
}

func (w *postingWriter) add(p posting, label []byte) {
	if !w.hasRoomFor(p) {
		w.flush()
		w.first = p
	}
	w.page = w.page.Add(p, label)
}

func (w *postingWriter) hasRoomFor(p posting) bool {
	if w.first == nil {
		return false
	}
	sameBucket := p.bucket() == w.first.bucket()
	samePeriod := bytes.Equal(p.place()[:periodBytes], w.first.place()[:periodBytes])
	samePlace := bytes.Equal(p.place(), w.first.place()) // a second row would have this one's key
	return sameBucket && samePeriod && (len(w.page) < fullPageBytes || samePlace)
}

func (w *postingWriter) flush() {
	if w.first == nil {
		return
	}
	w.packed = pack(w.packed, w.page)
	w.write.Put(postingRow, w.first[:bucketBytes+placeBytes], w.packed)
	w.page = w.page[:0]
}
