package proxies

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

// commandLine matches a command of a cloud's CLI, with the lines that a backslash joins to it.
var commandLine = regexp.MustCompile(`\b(aws|az|gcloud|hcloud|openstack)[ \t](?:\\\r?\n|[^\r\n])*`)

// cloudCommand is a command that sets a load balancer's health check.
type cloudCommand struct {
	platform string
	words    *regexp.Regexp
	// read gives the backends' port, and the check with the command's defaults.
	read func(command) (port model.Value, probe model.Probe)
	// correctFlags are those of a correct check.
	correctFlags string
}

// correctNotice is how long a check with correctFlags takes to notice a failure.
const correctNotice = 20 * time.Second

// command is the words of one command line.
type command []word

// get returns the value of a flag, given as --NAME VALUE or --NAME=VALUE.
func (c command) get(name string) model.Value {
	for at, w := range c {
		if value, found := strings.CutPrefix(string(w.Value), name+"="); found && name != "" {
			return model.Value(strings.Trim(value, `"'`))
		}
		if string(w.Value) == name && name != "" && at+1 < len(c) {
			return c[at+1].Value
		}
	}
	return ""
}

func (c command) has(text string) bool {
	return strings.Contains(" "+c.String()+" ", " "+text+" ") || c.get(text) != ""
}

func (c command) String() string {
	texts := make([]string, len(c))
	for at, w := range c {
		texts[at] = string(w.Value)
	}
	return strings.Join(texts, " ")
}

// withoutUnit takes a number of seconds that may end in s.
func withoutUnit(get model.Getter) model.Getter {
	return func(name string) model.Value {
		value := get(name)
		if seconds := model.Value(strings.TrimSuffix(string(value), "s")); seconds.Number() > 0 {
			return seconds
		}
		return value
	}
}

var cloudCommands = []cloudCommand{
	{
		"AWS", regexp.MustCompile(`^aws .*elbv2 create-target-group`), readTargetGroup,
		"--health-check-protocol HTTPS --health-check-path /readyz --health-check-interval-seconds 10 " +
			"--unhealthy-threshold-count 2",
	},
	{
		"AWS classic", regexp.MustCompile(`^aws .*elb configure-health-check`), readClassic,
		"--health-check Target=HTTPS:PORT/readyz,Interval=10,UnhealthyThreshold=2,...",
	},
	{
		"Azure", regexp.MustCompile(`^az network lb probe create`), readAzureProbe,
		"--protocol Https --path /readyz --interval 10 --probe-threshold 2",
	},
	{
		"Google Cloud", regexp.MustCompile(`^gcloud .*compute (https?-)?health-checks create`), readGoogleCheck,
		"health-checks create https --request-path /readyz --check-interval 10s --unhealthy-threshold 2",
	},
	{
		"Hetzner", regexp.MustCompile(`^hcloud load-balancer add-service`), readHetznerService,
		"--health-check-protocol http --health-check-http-tls --health-check-http-path /readyz " +
			"--health-check-interval 10s --health-check-retries 2",
	},
	{
		"OpenStack", regexp.MustCompile(`^openstack loadbalancer healthmonitor create`), readOctaviaMonitor,
		"--type HTTPS --url-path /readyz --delay 10 --max-retries-down 2",
	},
}

func readTargetGroup(c command) (model.Value, model.Probe) {
	d := model.Dialect{
		Protocol: "--health-check-protocol", Path: "--health-check-path", Port: "--health-check-port",
		Interval: "--health-check-interval-seconds", Failures: "--unhealthy-threshold-count",
		DefaultProtocol: "TCP", DefaultInterval: "30", DefaultFailures: "2",
	}
	if c.get("--protocol").Is("HTTP", "HTTPS") {
		d.DefaultProtocol = "HTTP"
	}
	probe := d.Read(c.get)
	probe.PassesErrors = model.Admits(model.Value(strings.TrimPrefix(string(c.get("--matcher")), "HttpCode=")))
	return c.get("--port"), probe
}

func readClassic(c command) (model.Value, model.Probe) {
	var fields command
	for field := range strings.SplitSeq(string(c.get("--health-check")), ",") {
		fields = append(fields, word{Value: model.Value(field)})
	}
	d := model.Dialect{Protocol: "Target", Interval: "Interval", Failures: "UnhealthyThreshold"}
	probe := model.Classic(d, fields.get)
	return probe.Port, probe
}

func readAzureProbe(c command) (model.Value, model.Probe) {
	d := model.Dialect{
		Protocol: "--protocol", Path: "--path", Interval: "--interval", Failures: "--probe-threshold",
		DefaultInterval: "15", DefaultFailures: "1",
	}
	probe := d.Read(c.get)
	probe.Path = cmp.Or(c.get("--request-path"), probe.Path)
	return c.get("--port"), probe
}

func readGoogleCheck(c command) (model.Value, model.Probe) {
	d := model.Dialect{
		Path: "--request-path", Interval: "--check-interval", Failures: "--unhealthy-threshold",
		DefaultInterval: "5", DefaultFailures: "2", DefaultProtocol: "tcp",
	}
	port := c.get("--port")
	switch {
	case c.has("create https") || c.has("create http2") || c.has("https-health-checks"):
		d.DefaultProtocol = "https"
	case c.has("create http") || c.has("http-health-checks"):
		d.DefaultProtocol = "http"
	}
	probe := d.Read(withoutUnit(c.get))
	if probe.Protocol == model.HTTP && port != "6443" {
		// Plain HTTP goes to a side port, so only the check's name can tell what is behind it.
		probe.Port, port = cmp.Or(port, "80"), ""
	}
	return port, probe
}

func readHetznerService(c command) (model.Value, model.Probe) {
	d := model.Dialect{
		Protocol: "--health-check-protocol", Path: "--health-check-http-path", Port: "--health-check-port",
		Interval: "--health-check-interval", Failures: "--health-check-retries",
		DefaultProtocol: "tcp", DefaultInterval: "15", DefaultFailures: "3",
	}
	probe := d.Read(withoutUnit(c.get))
	if probe.Protocol == model.HTTP && c.has("--health-check-http-tls") {
		probe.Protocol = model.HTTPS
	}
	return c.get("--destination-port"), probe
}

func readOctaviaMonitor(c command) (model.Value, model.Probe) {
	d := model.Dialect{
		Protocol: "--type", Path: "--url-path", Interval: "--delay", Failures: "--max-retries-down",
		Codes: "--expected-codes", DefaultFailures: "3",
	}
	return "", d.Read(c.get)
}

// HasCommands says whether a text may have a cloud's command that sets a health check.
func HasCommands(text []byte) bool {
	for _, words := range []string{
		"create-target-group", "configure-health-check", "lb probe create", "health-checks create",
		"load-balancer add-service", "healthmonitor create",
	} {
		if bytes.Contains(text, []byte(words)) {
			return true
		}
	}
	return false
}

var octaviaPort = regexp.MustCompile(`--protocol-port[= ]+["']?(\d+)`)

// name is that of what the command makes. gcloud takes it as a word of its own.
func (c command) name() string {
	if found := googleName.FindStringSubmatch(c.String()); found != nil {
		return found[1]
	}
	return string(cmp.Or(c.get("--name"), c.get("-n")))
}

var (
	googleName = regexp.MustCompile(`health-checks (?:create|update) (?:(?:tcp|ssl|https?|http2|grpc) )?([^-\s]\S*)`)
	amending   = regexp.MustCompile(`elbv2 modify-target-group|lb probe update|health-checks update`)
	assignment = regexp.MustCompile(`(\w+)=["']?(?:\$\(|\x60)\s*$`)
)

// placedCommand is a command with where it begins and ends in its script.
type placedCommand struct {
	command
	start, end int
}

func commandsIn(masked []byte) (all []placedCommand) {
	for _, at := range commandLine.FindAllIndex(masked, -1) {
		c := placedCommand{start: at[0], end: at[1]}
		for _, w := range wordsOf(masked, at[0], at[1]) {
			if w.Value != `\` {
				w.Value = model.Value(strings.TrimRight(string(w.Value), `);"'`))
				c.command = append(c.command, w)
			}
		}
		all = append(all, c)
	}
	return all
}

// amended puts the flags of the later commands that change the same check before a command's own, so that they win.
// Such a command has the same name, or uses the variable that took the first one's output.
func amended(file *model.File, first placedCommand, later []placedCommand) command {
	var use *regexp.Regexp
	if variable := assignment.FindSubmatch(file.Text[file.LineStart(first.start):first.start]); variable != nil {
		use = regexp.MustCompile(`\$\{?` + string(variable[1]) + `\b`)
	}
	words, name := first.command, first.name()
	for _, c := range later {
		if !amending.MatchString(c.String()) {
			continue
		}
		if name != "" && c.name() == name || use != nil && use.Match(file.Text[c.start:c.end]) {
			words = slices.Concat(c.command, words)
		}
	}
	return words
}

// ReadCommands finds the health checks that a shell script creates.
func ReadCommands(file *model.File, vars Vars) (found []model.Balancer) {
	masked, _ := Mask(file.Text, vars, true)
	masked = withoutComments(masked, "#")
	commands := commandsIn(masked)
	for at, c := range commands {
		for _, known := range cloudCommands {
			verb := known.words.FindString(c.String())
			if verb == "" {
				continue
			}
			b := model.Balancer{
				Platform: known.platform, Name: strings.TrimSpace(verb + " " + c.name()), Hints: c.String(),
				File: file, Offset: c.start, Mended: correctNotice,
				Fix: model.Declines("it does not edit scripts; use `" + known.correctFlags + "`"),
			}
			b.Port, b.Probe = known.read(amended(file, c, commands[at+1:]))
			if ports := octaviaPort.FindAllSubmatch(masked[:c.start], -1); b.Port == "" && len(ports) > 0 {
				// A monitor names only its pool, whose listener or members come just before it.
				b.Port = model.Value(ports[len(ports)-1][1])
			}
			found = append(found, b)
		}
	}
	return found
}
