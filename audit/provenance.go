package audit

import "github.com/statamcp/statamcp/snapshot"

// Provenance lists the data that a run read and the files that it wrote.
type Provenance struct {
	Inputs  []DataFile `json:"inputs,omitempty"`
	Outputs []DataFile `json:"outputs,omitempty"`
}

// DataFile is a file that was hashed and not stored. Path is as in a code tree.
type DataFile struct {
	Path   string          `json:"path"`
	Size   int64           `json:"size_bytes"`
	SHA256 snapshot.Digest `json:"sha256,omitzero"`
}
