// Package testbed runs a cluster of real kubelets and containers in namespaces of one machine.
// docs/testbed.md describes it.
package testbed

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
)

// envDir names the bed's folder, and is set only inside the bed's namespaces.
const envDir = "GARBOARD_TESTBED"

// Isolate runs the program again in new network, mount and process namespaces, and exits with it.
// There it returns. Whatever the program starts ends with it, even if it is killed.
func Isolate() error {
	if os.Getenv(envDir) != "" {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("the test bed needs root")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "garboard-testbed-")
	if err != nil {
		return err
	}
	// The shell is the first process there, and reaps the orphans.
	args := []string{
		"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
		"sh", "-c", `"$@"; exit $?`, "sh", self,
	}
	cmd := exec.Command("unshare", append(args, os.Args[1:]...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, append(os.Environ(), envDir+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	go func() {
		<-signals
		_ = cmd.Process.Kill()
	}()
	// The exit code says all that the error would.
	_ = cmd.Wait()
	if err := os.RemoveAll(dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}

// output runs a command, and puts what it said into its error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, stdout, &stderr)
	}
	return string(stdout), err
}

func run(program string, args ...string) error {
	_, err := output(exec.Command(program, args...))
	return err
}

// start leaves a command running in a session of its own, with its output in a log.
func start(cmd *exec.Cmd, logPath string) (pid int, err error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() { _ = cmd.Wait() }()
	return cmd.Process.Pid, nil
}
