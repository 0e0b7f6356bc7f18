package registry

import "fmt"

// A ruleSet is the rules of a data contract that bear on reading. Migration
// rules do not: a value is read by the schema that it was written with.
type ruleSet struct {
	Domain   []rule `json:"domainRules"`
	Encoding []rule `json:"encodingRules"`
}

type rule struct {
	Name     string `json:"name"`
	Kind     string `json:"kind"`
	Mode     string `json:"mode"`
	Type     string `json:"type"`
	Disabled bool   `json:"disabled"`
}

// check refuses a schema whose values are right only after a rule has run.
// An encrypted SKU is still text, and would otherwise count as another SKU.
func (s ruleSet) check() error {
	for _, r := range s.Encoding {
		if !r.Disabled {
			return r.refusal()
		}
	}
	for _, r := range s.Domain {
		changesWhatIsRead := r.Kind != "CONDITION" && (r.Mode != "WRITE" || r.Type == "ENCRYPT")
		if changesWhatIsRead && !r.Disabled {
			return r.refusal()
		}
	}
	return nil
}

func (r rule) refusal() error {
	return fmt.Errorf("its rule %.60q (%.30q) encrypts or transforms values, and rules are not run", r.Name, r.Type)
}
