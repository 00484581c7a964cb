package proxies

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	sectionName = regexp.MustCompile(
		`^(global|defaults|frontend|backend|listen|peers|resolvers|userlist|mailers|cache|ring|program|http-errors)$`)
	// hostText is the syntax of a file that has the configuration in a string or a block.
	hostText = regexp.MustCompile("^(```|`|\"\"\"|'''|~~~|EO[A-Z]+$|END$|---$)")
)

// IsHAProxy says whether a text may have a configuration.
func IsHAProxy(text []byte) bool {
	return bytes.Contains(text, []byte("server")) && (hasSection(text, "backend") || hasSection(text, "listen"))
}

// hasSection looks for a line, also in a string with escapes, that begins with a keyword and a name.
// Most files of a repository come by here, which is too many for a regular expression.
func hasSection(text []byte, keyword string) bool {
	for done := 0; ; {
		at := bytes.Index(text[done:], []byte(keyword))
		if at < 0 {
			return false
		}
		before := bytes.TrimRight(text[:done+at], " \t")
		done += at + len(keyword)
		name := bytes.TrimLeft(text[done:], " \t")
		begins := len(before) == 0 || bytes.HasSuffix(before, []byte("\n")) || bytes.HasSuffix(before, []byte(`\n`))
		if begins && len(name) > 0 && len(name) < len(text)-done && !bytes.ContainsAny(name[:1], ";\r\n") {
			return true
		}
	}
}

// check is a proxy's way of probing, as its lines have built it up.
type check struct {
	// kind is the last of the options httpchk, tcp-check and the like.
	kind model.Value
	path model.Value
	// The others are from http-check lines.
	sent, port model.Value
	// plain means a connect rule that passes over the server's TLS options.
	tls, plain bool
	expects    [][]word
	// server has the options of default-server.
	server options
}

// options are a server's, by keyword. A flag has its own word as its value.
type options map[string]word

type section struct {
	header []word
	check
	// rules are its own lines that make up the check.
	rules   [][]word
	servers []server
	binds   []model.Value
	targets []model.Value
}

type server struct {
	line []word
	port model.Value
	// own are the options on its line, and all those with the defaults.
	own, all options
}

// ReadHAProxy finds the backends in a configuration, wherever in a file that is.
func ReadHAProxy(file *model.File, vars Vars) []model.Balancer {
	return Templated(file, vars, func(masked []byte) (found []model.Balancer) {
		escaped := bytes.Count(masked, []byte(`\n`)) > 2
		if escaped {
			masked = []byte(strings.NewReplacer(`\n`, " \n", `\t`, "  ").Replace(string(masked)))
		}
		sections := parseHAProxy(masked)
		for _, s := range sections {
			if len(s.servers) == 0 || !s.header[0].Is("backend", "listen") || len(s.header) < 2 {
				continue
			}
			b := s.balancer(file, sections)
			if escaped && file.LineStart(b.Offset) == file.LineStart(s.servers[0].line[0].start) {
				b.Fix = model.Declines("the configuration is a string with escapes; " +
					"add `option httpchk GET /readyz`, and `check check-ssl verify none` to each server")
			}
			found = append(found, b)
		}
		return found
	})
}

// isHeader says whether a line begins a section. One that ends in a semicolon is nginx's.
func isHeader(line []word) bool {
	first, last := string(line[0].Value), string(line[len(line)-1].Value)
	return sectionName.MatchString(first) && len(line) <= 4 && !strings.HasSuffix(last, ";")
}

func parseHAProxy(masked []byte) (sections []*section) {
	var (
		current  *section
		defaults check
	)
	named, offset, indent := map[model.Value]check{}, 0, 0
	for text := range bytes.Lines(masked) {
		line := wordsOf(masked, offset, offset+len(text))
		offset += len(text)
		if len(line) == 0 {
			continue
		}
		depth := len(text) - len(bytes.TrimLeft(text, " \t"))
		// A raw string can begin on the line of its first section.
		if _, after, quoted := strings.Cut(string(line[len(line)-1].Value), "`"); quoted && after == "defaults" {
			line, depth = []word{{Value: "defaults"}}, 0
		}
		switch {
		case isHeader(line):
			current, indent = &section{header: line}, depth
			if !line[0].Is("defaults") {
				current.check = defaults
			}
			if len(line) > 2 && line[len(line)-2].Is("from") {
				current.check = named[line[len(line)-1].Value]
			}
			sections = append(sections, current)
		case current == nil:
			continue
		case depth < indent || hostText.MatchString(string(line[0].Value)):
			current = nil
			continue
		default:
			current.take(line)
		}
		if current.header[0].Is("defaults") {
			defaults = current.check
			if len(current.header) > 1 {
				named[current.header[1].Value] = defaults
			}
		}
	}
	return sections
}

func after(line []word, keywords ...string) model.Value {
	if at := slices.IndexFunc(line, func(w word) bool { return w.Is(keywords...) }); at >= 0 && at+1 < len(line) {
		return line[at+1].Value
	}
	return ""
}

func (s *section) take(line []word) {
	second := append(slices.Clip(line[1:]), word{})[0]
	switch line[0].Value {
	case "bind":
		s.binds = append(s.binds, portOf(second.Value))
	case "default_backend", "use_backend":
		s.targets = append(s.targets, second.Value)
	case "default-server":
		s.server = s.server.with(readOptions(line[1:]))
	case "server", "server-template":
		if first := len(line[0].Value)/len("server-template") + 3; len(line) >= first {
			own := readOptions(line[first:])
			s.servers = append(s.servers, server{line, portOf(line[first-1].Value), own, s.server.with(own)})
		}
	case "no":
		if after(line, "option") == s.kind {
			s.kind, s.rules = "", append(s.rules, line)
		}
	case "option":
		if strings.HasSuffix(string(second.Value), "chk") || strings.HasSuffix(string(second.Value), "-check") {
			s.takeOption(line)
		}
	case "http-check", "tcp-check":
		s.rules = append(s.rules, line)
		switch second.Value {
		case "connect":
			s.tls, s.port = slices.ContainsFunc(line, func(w word) bool { return w.Is("ssl") }), after(line, "port")
			s.plain = !s.tls && !slices.ContainsFunc(line, func(w word) bool { return w.Is("default") })
		case "send":
			s.sent = cmp.Or(after(line, "uri", "uri-lf"), after(line, "GET"), s.sent)
		case "expect":
			s.expects = append(slices.Clip(s.expects), line)
		}
	}
}

func (s *section) takeOption(line []word) {
	// A section's own option leaves the rules of its defaults behind.
	if len(s.rules) == 0 {
		s.check = check{server: s.server}
	}
	s.kind, s.path, s.rules = line[1].Value, "/", append(s.rules, line)
	// With one argument that is the URI.
	if len(line) > 2 {
		s.path = line[min(3, len(line)-1)].Value
	}
}

func readOptions(line []word) options {
	found := options{}
	for at, w := range line {
		name, _ := strings.CutPrefix(string(w.Value), "no-")
		switch name {
		case "check", "check-ssl", "ssl":
			found[name] = w
		case "inter", "fastinter", "fall", "port", "addr", "verify", "ca-file", "track":
			if at+1 < len(line) {
				found[name] = line[at+1]
			}
		default:
			if !w.Known() && (at == 0 || line[at-1].Is("check", "check-ssl", "none") || !line[at-1].Known()) {
				found[model.Unresolved] = w
			}
		}
	}
	return found
}

func (o options) with(more options) options {
	all := options{}
	maps.Copy(all, o)
	maps.Copy(all, more)
	return all
}

func (o options) on(flag string) bool { return string(o[flag].Value) == flag }

// duration takes a bare number for milliseconds.
func duration(text model.Value) time.Duration {
	if days, isDays := strings.CutSuffix(string(text), "d"); isDays {
		return 24 * time.Hour * time.Duration(min(model.Value(days).Number(), 99))
	}
	if text.Number() > 0 {
		text += "ms"
	}
	parsed, _ := time.ParseDuration(string(text))
	return min(max(parsed, 0), 99*time.Hour)
}

func (s *section) probe(one server) model.Probe {
	o := one.all
	p := model.Probe{
		Protocol:     model.HTTP,
		Path:         cmp.Or(s.sent, s.path),
		Port:         cmp.Or(s.port, o["port"].Value),
		PassesErrors: passesErrors(s.expects),
		Interval:     duration(cmp.Or(o["inter"].Value, "2s")),
		Failures:     cmp.Or(o["fall"].Value, "3").Number(),
	}
	// Only the first failure waits for inter.
	if fast := duration(o["fastinter"].Value); fast > 0 && p.Failures > 1 && p.Interval > 0 {
		p.Interval = (p.Interval + fast*time.Duration(min(p.Failures, 1000)-1)) / time.Duration(p.Failures)
	}
	switch {
	case !o.on("check"):
		p.Protocol = model.NoCheck
	case s.kind != "httpchk" && (s.kind != "tcp-check" || s.sent == "" || len(s.rules) < 3):
		p.Protocol = model.Connect
	case s.plain:
	case s.tls || o.on("check-ssl") || o.on("ssl") && o["port"].Value+o["addr"].Value+o["check-ssl"].Value == "":
		p.Protocol = model.HTTPS
	}
	return p
}

// ranks has the verdicts from the best to the worst.
var ranks = []model.Verdict{model.OK, model.Unknown, model.TooSlow, model.WrongPath, model.TCPOnly, model.Unchecked}

// balancer is judged by its worst server.
func (s *section) balancer(file *model.File, all []*section) (worst model.Balancer) {
	b := model.Balancer{
		Platform:   "HAProxy",
		Name:       string(s.header[0].Value + " " + s.header[1].Value),
		File:       file,
		Offset:     s.header[0].start,
		FrontPorts: s.binds,
	}
	for _, front := range all {
		if slices.Contains(front.targets, s.header[1].Value) && len(front.targets) == 1 && len(front.header) > 1 {
			b.FrontPorts, b.Hints = append(b.FrontPorts, front.binds...), b.Hints+" "+string(front.header[1].Value)
		}
	}
	rank := -1
	for _, one := range s.servers {
		// With no port of its own a server gets the client's.
		b.Port, b.Probe, b.Doubt = cmp.Or(one.port, cmp.Or(b.FrontPorts...)), s.probe(one), ""
		verdict, _ := b.Judge()
		// An option that is not resolved may be check, or check-ssl.
		mayLackOption := verdict == model.Unchecked || verdict != model.OK && b.Probe.Protocol == model.HTTP
		if one.all["track"].Value != "" {
			b.Doubt = "its servers track those of another backend"
		} else if mayLackOption && one.all[model.Unresolved].Value != "" {
			b.Doubt = "its servers' options cannot be resolved"
		}
		if verdict, _ := b.Judge(); slices.Index(ranks, verdict) > rank {
			worst, rank = b, slices.Index(ranks, verdict)
		}
	}
	worst.Hints += " " + string(worst.Port)
	worst.Fix = func(model.Repair) ([]model.Edit, error) { return s.fix(file, worst), nil }
	return worst
}
