package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/stockledger/stockledger/internal/logical"
)

const (
	// maxSchemaBytes bounds the text of a schema together with all that it refers to.
	maxSchemaBytes = logical.MaxSchemaBytes
	maxReferences  = 100
)

// An unusableError says what is wrong with a schema that the registry has. Asking again would not change it.
type unusableError struct{ error }

var (
	errSchemaTooLarge    = unusableError{fmt.Errorf("with its references it is over %d bytes", maxSchemaBytes)}
	errTooManyReferences = unusableError{fmt.Errorf("it has over %d references", maxReferences)}
)

func isUnusable(err error) bool {
	_, found := errors.AsType[unusableError](err)
	return found
}

// A referencedText is a schema's text, with the reference that led to it.
type referencedText struct {
	sr.SchemaReference
	text string
}

// A referenceWalk fetches all that a schema refers to, directly or not.
type referenceWalk struct {
	api *api
	// isFetched is false for a reference whose own references are still being fetched.
	isFetched map[sr.SchemaReference]bool
	// texts has each schema after those that it refers to.
	texts     []referencedText
	textBytes int
}

func (w *referenceWalk) visit(ctx context.Context, from *document) error {
	w.textBytes += len(from.Text)
	if w.textBytes > maxSchemaBytes {
		return errSchemaTooLarge
	}
	if err := from.Rules.check(); err != nil {
		return unusableError{err}
	}
	for _, reference := range from.References {
		if err := w.follow(ctx, reference); err != nil {
			return err
		}
	}
	return nil
}

func (w *referenceWalk) follow(ctx context.Context, reference sr.SchemaReference) error {
	isFetched, isSeen := w.isFetched[reference]
	switch {
	case isFetched:
		return nil
	case isSeen:
		return unusableError{fmt.Errorf("its references form a cycle through %s", describeReference(reference))}
	case len(w.isFetched) == maxReferences:
		return errTooManyReferences
	}
	w.isFetched[reference] = false
	w.textBytes += len(reference.Name) + len(reference.Subject)
	referenced, err := w.api.referencedDocument(ctx, reference)
	if err != nil {
		return err
	}
	if err := w.visit(ctx, referenced); err != nil {
		return err
	}
	w.isFetched[reference] = true
	w.texts = append(w.texts, referencedText{SchemaReference: reference, text: referenced.Text})
	return nil
}

func textsInOrder(references []referencedText) (texts []string) {
	for _, reference := range references {
		texts = append(texts, reference.text)
	}
	return texts
}

// textsByName takes the latest version of a file that is referred to in several. A
// producer was built with only one, and the latest has the fields of the others.
func textsByName(references []referencedText) map[string]string {
	byVersion := func(a, b referencedText) int { return cmp.Compare(a.Version, b.Version) }
	texts := map[string]string{}
	for _, reference := range slices.SortedStableFunc(slices.Values(references), byVersion) {
		texts[reference.Name] = reference.text
	}
	return texts
}
