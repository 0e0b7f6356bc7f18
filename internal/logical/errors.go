package logical

import (
	"errors"
	"fmt"
)

// A fieldError is an error of a value, with the dotted path of the field that has it.
type fieldError struct {
	path  string
	cause error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %.120q: %s", e.path, e.cause) }

func (e *fieldError) Unwrap() error { return e.cause }

// InField names the field that an error arose in. Called again on the way out
// of each enclosing record, it builds a path such as "after.qty".
func InField(name string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{path: name + "." + inner.path, cause: inner.cause}
	}
	return &fieldError{path: name, cause: err}
}
