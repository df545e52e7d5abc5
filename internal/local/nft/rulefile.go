package nft

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"

	"github.com/moby/sys/atomicwriter"
)

// A simulated node has no kernel to keep its rules. They are in a file instead, with one transaction on each line. The
// proxy appends to it through a RuleFile, and the node reads it through an [Interpreter]. So the rules stay in force
// while the proxy is paused or stopped, as those in a kernel do.

// A RuleFile is the [Backend] of a simulated node.
type RuleFile struct {
	path  string
	rules ruleset // what the file adds up to

	compactedSize, size int // of the file after it was last replaced, and at present
}

// NewRuleFile returns a backend that writes to a file.
func NewRuleFile(path string) *RuleFile { return &RuleFile{path: path} }

// minGrowth is how many bytes a file must have grown by before it is compacted.
const minGrowth = 256 << 10

func (f *RuleFile) commit(_ string, c *change, replaceAll bool) error {
	if replaceAll {
		f.rules = newRuleset()
	}
	f.rules.apply(c)
	if replaceAll || f.size > 2*f.compactedSize+minGrowth {
		return f.compact()
	}
	line, err := encodeChange(c)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	f.size += len(line)
	_, err = file.Write(line)
	return errors.Join(err, file.Close())
}

// compact replaces the file by one with a single transaction.
func (f *RuleFile) compact() error {
	line, err := encodeChange(&change{chains: f.rules.chains, sets: f.rules.sets, entries: f.rules.entries})
	if err != nil {
		return err
	}
	f.compactedSize, f.size = len(line), len(line)
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	return atomicwriter.WriteFile(f.path, line, 0o600)
}

func (f *RuleFile) countRules(_, chain string) int {
	if _, err := os.Stat(f.path); err != nil {
		return 0
	}
	return len(f.rules.chains[chain])
}

// A ruleset is the content of a whole table.
type ruleset struct {
	chains  map[string][]Rule
	sets    map[string]Set
	entries map[Key]string
}

func newRuleset() ruleset {
	return ruleset{chains: map[string][]Rule{}, sets: map[string]Set{}, entries: map[Key]string{}}
}

func (r ruleset) apply(c *change) {
	for _, key := range c.deleteEntries {
		delete(r.entries, key)
	}
	for _, name := range c.deleteChains {
		delete(r.chains, name)
	}
	for _, name := range c.deleteSets {
		delete(r.sets, name)
	}
	maps.Copy(r.chains, c.chains)
	maps.Copy(r.sets, c.sets)
	maps.Copy(r.entries, c.entries)
}

// A storedChange is a change as JSON, which has no maps whose keys are structs.
type storedChange struct {
	Chains        map[string][]Rule `json:",omitempty"`
	Sets          map[string]Set    `json:",omitempty"`
	Entries       []storedEntry     `json:",omitempty"`
	DeleteEntries []Key             `json:",omitempty"`
	DeleteChains  []string          `json:",omitempty"`
	DeleteSets    []string          `json:",omitempty"`
}

type storedEntry struct {
	Key   Key
	Chain string
}

func encodeChange(c *change) ([]byte, error) {
	stored := storedChange{
		Chains:        c.chains,
		Sets:          c.sets,
		DeleteEntries: c.deleteEntries,
		DeleteChains:  c.deleteChains,
		DeleteSets:    c.deleteSets,
	}
	for key, chain := range c.entries {
		stored.Entries = append(stored.Entries, storedEntry{key, chain})
	}
	line, err := json.Marshal(stored)
	return append(line, '\n'), err
}

func decodeChange(line []byte) (*change, error) {
	var stored storedChange
	if err := json.Unmarshal(line, &stored); err != nil {
		return nil, err
	}
	c := &change{
		chains:        stored.Chains,
		sets:          stored.Sets,
		entries:       map[Key]string{},
		deleteEntries: stored.DeleteEntries,
		deleteChains:  stored.DeleteChains,
		deleteSets:    stored.DeleteSets,
	}
	for _, entry := range stored.Entries {
		c.entries[entry.Key] = entry.Chain
	}
	return c, nil
}

// A ruleReader follows a RuleFile from another process.
type ruleReader struct {
	path   string
	file   *os.File // kept open, so that no other file can get its identity
	info   os.FileInfo
	offset int64 // of the first line that has not been applied
	rules  ruleset
}

// update applies the transactions that have been written since it was last called. It reports whether there were any.
func (r *ruleReader) update() (bool, error) {
	info, err := os.Stat(r.path)
	if err != nil {
		return false, err
	}
	if r.file == nil || !os.SameFile(info, r.info) {
		if err := r.reopen(); err != nil {
			return false, err
		}
	} else if info.Size() == r.offset {
		return false, nil
	}
	lines := bufio.NewReader(io.NewSectionReader(r.file, r.offset, math.MaxInt64-r.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // a line without its end is still being written
			return true, nil
		}
		if err != nil {
			return false, err
		}
		c, err := decodeChange(line)
		if err != nil {
			return false, err
		}
		r.rules.apply(c)
		r.offset += int64(len(line))
	}
}

func (r *ruleReader) reopen() error {
	r.close()
	file, err := os.Open(r.path)
	if err != nil {
		return err
	}
	r.file, r.offset, r.rules = file, 0, newRuleset()
	r.info, err = file.Stat()
	return err
}

func (r *ruleReader) close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}
