// Checks a checkpoint and its proofs with Go's own sumdb packages, which share
// no code with Agent Vault. It reads one JSON object on standard input.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type input struct {
	Key, Old, New string
	Consistency   tlog.TreeProof
	Leaves        [][]byte
	Inclusions    []tlog.RecordProof
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func openTree(key, text string) tlog.Tree {
	verifier, err := note.NewVerifier(key)
	must(err)
	signed, err := note.Open([]byte(text), note.VerifierList(verifier))
	must(err)
	var origin, root string
	var tree tlog.Tree
	_, err = fmt.Sscanf(signed.Text, "%s\n%d\n%s\n", &origin, &tree.N, &root)
	must(err)
	tree.Hash, err = tlog.ParseHash(root)
	must(err)
	return tree
}

func main() {
	var in input
	must(json.NewDecoder(os.Stdin).Decode(&in))
	before, after := openTree(in.Key, in.Old), openTree(in.Key, in.New)
	must(tlog.CheckTree(in.Consistency, after.N, after.Hash, before.N, before.Hash))
	for position, leaf := range in.Leaves {
		must(tlog.CheckRecord(in.Inclusions[position], after.N, after.Hash,
			int64(position), tlog.RecordHash(leaf)))
	}
	fmt.Println(len(in.Leaves), "proved")
}
