// Command explore keeps a test bed up for as long as a shell, or another command, runs inside it.
// Inside, it acts on a node.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/garboard/garboard/test/testbed"
)

const usage = `In the bed:
  testbed add|power-off|power-on|partition|reconnect NODE
  testbed join NODE 'kubeadm join ...'
  testbed run NODE COMMAND...
  testbed load NODE ARCHIVE`

func main() {
	log.SetFlags(0)
	act := enter
	bed, up := testbed.Current()
	if up {
		act = actOnNode
	}
	if err := act(bed, os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func enter(bed testbed.Bed, command []string) error {
	if err := testbed.Isolate(); err != nil {
		return err
	}
	garboard, err := exec.LookPath(filepath.Join(filepath.Dir(os.Args[0]), "garboard"))
	if err == nil {
		err = bed.Up(garboard)
	}
	if err != nil {
		return err
	}
	if len(command) == 0 {
		command = []string{cmp.Or(os.Getenv("SHELL"), "sh")}
		fmt.Printf("The bed is up until this shell ends. Its files are in %s.\n", bed.Dir)
		fmt.Printf("Try: garboard install --image %s\n%s\n", testbed.GarboardImage, usage)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = append(bed.Env(), "PATH="+filepath.Dir(garboard)+":"+os.Getenv("PATH"))
	// Ctrl-C is for the command.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	return attached(cmd)
}

func attached(cmd *exec.Cmd) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func actOnNode(bed testbed.Bed, args []string) error {
	if len(args) < 2 {
		return errors.New("no such action. " + usage)
	}
	node, err := bed.NodeNamed(args[1])
	if err != nil {
		return err
	}
	action, known := map[string]func() error{
		"add":       node.Add,
		"join":      func() error { return node.JoinAsWorker(strings.Join(args[2:], " ")) },
		"power-off": node.PowerOff,
		"power-on":  node.PowerOn,
		"partition": node.Partition,
		"reconnect": node.Reconnect,
		"load":      func() error { return node.Load(args[2:]...) },
		"run":       func() error { return attached(node.Command(args[2:]...)) },
	}[args[0]]
	if !known {
		return errors.New("no such action. " + usage)
	}
	return action()
}
