package proxies

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

var (
	scriptBlock = regexp.MustCompile(`\bvrrp_script\s+([^\s{]+)\s*\{`)
	trackBlock  = regexp.MustCompile(`\btrack_script\s*\{`)
	scriptLine  = regexp.MustCompile(`\bscript[ \t]+([^\r\n]+)`)
	// request runs on over lines that end in a backslash.
	request    = regexp.MustCompile(`\b(curl|wget|nc|ncat)[ \t](?:\\\r?\n|[^\r\n])*`)
	requestURL = regexp.MustCompile(`(https?)://([^\s/"']+)([^\s"');|&]*)`)
	failFlag   = regexp.MustCompile(`\s(-[a-zA-Z]*f[a-zA-Z]*|--fail(-with-body)?)\s|http_code|` +
		`\|\s*grep.*(200|\^ok|-\w*x)|=\s*["']?ok\b`)
	forgiven   = regexp.MustCompile(`\|\|\s*(true|:|exit 0)\s*($|["';])`)
	secondsKey = regexp.MustCompile(`\b(interval|fall)[ \t]+([^\s}]+)`)
)

// IsKeepalived says whether a text may have a script.
func IsKeepalived(text []byte) bool { return bytes.Contains(text, []byte("vrrp_script")) }

// ReadKeepalived follows each tracked script to the request that it makes.
// The function find returns the nearest file of a name, or nil.
func ReadKeepalived(file *model.File, vars Vars, find func(name string) *model.File) []model.Balancer {
	return Templated(file, vars, func(masked []byte) (found []model.Balancer) {
		masked = withoutComments(masked, "#!")
		var tracked []string
		for _, at := range trackBlock.FindAllIndex(masked, -1) {
			start, end := braced(masked, at[1]-1)
			tracked = append(tracked, strings.Fields(string(masked[start:end]))...)
		}
		for _, at := range scriptBlock.FindAllSubmatchIndex(masked, -1) {
			start, end := braced(masked, at[1]-1)
			name, line := string(masked[at[2]:at[3]]), scriptLine.FindSubmatchIndex(masked[start:end])
			if line == nil || !slices.Contains(tracked, name) {
				continue
			}
			s := script{conf: file, timing: map[string]word{}, line: start + line[0]}
			for _, key := range secondsKey.FindAllSubmatchIndex(masked[start:end], -1) {
				if inScript := key[0] > line[0] && key[0] < line[1]; inScript {
					continue
				}
				var value word
				if words := wordsOf(masked, start+key[4], start+key[5]); len(words) > 0 {
					value = words[0]
				}
				s.timing[string(masked[start+key[2]:start+key[3]])] = value
			}
			s.b = model.Balancer{Platform: "keepalived", Name: "vrrp_script " + name, File: file, Offset: s.line}
			found = append(found, s.follow(masked, start+line[2], start+line[3], vars, find))
		}
		return found
	})
}

type script struct {
	b    model.Balancer
	conf *model.File
	// line is where its script is named.
	line   int
	timing map[string]word
}

// follow looks in the script's line, then in the file that it names,
// and then in the rest of this one, which may write that file.
func (s script) follow(masked []byte, start, end int, vars Vars, find func(string) *model.File) model.Balancer {
	file, named := s.conf, ""
	for _, w := range wordsOf(masked, start, end) {
		if strings.HasSuffix(string(w.Value), ".sh") || named == "" && strings.HasPrefix(string(w.Value), "/etc/") {
			named = path.Base(string(w.Value))
		}
	}
	if !request.Match(masked[start:end]) && named != "" {
		if other := find(named); other != nil {
			file = other
			masked, _ = Mask(other.Text, vars, true)
			masked = withoutComments(masked, "#")
		} else if !request.Match(masked) {
			s.b.Hints, s.b.Doubt = named, "its script "+named+" is not in these files"
			return s.b
		}
		start, end = 0, len(masked)
	}
	// A script that asks nothing, as one that only looks for a process, fronts no API.
	best := model.Balancer{Platform: s.b.Platform, Name: s.b.Name, File: s.conf, Offset: s.line, Port: "1"}
	var asked []model.Balancer
	for _, at := range request.FindAllIndex(masked[start:end], -1) {
		b := s.asking(file, masked, start+at[0], start+at[1])
		if !b.FrontsAPI() {
			continue
		}
		if verdict, _ := b.Judge(); len(asked) == 0 || verdict == model.OK {
			best = b
		}
		asked = append(asked, b)
	}
	best.Fix = func(model.Repair) (edits []model.Edit, _ error) {
		for _, b := range asked {
			more, err := b.Fix(b.Repair())
			if err != nil {
				return nil, err
			}
			edits = append(edits, more...)
		}
		return edits, nil
	}
	return best
}

var barePort = regexp.MustCompile(`\s(\d{3,5})\b`)

func (s script) asking(file *model.File, masked []byte, start, end int) model.Balancer {
	b, text := s.b, masked[start:end]
	b.File, b.Offset = file, start
	b.Probe = model.Probe{
		Protocol: model.Connect,
		Interval: cmp.Or(s.timing["interval"].Value, "1").Seconds(),
		Failures: cmp.Or(s.timing["fall"].Value, "1").Number(),
	}
	at := requestURL.FindSubmatchIndex(text)
	part := func(group int) model.Value {
		return model.Value(strings.ReplaceAll(string(text[at[2*group]:at[2*group+1]]), filler, ""))
	}
	isCurl := bytes.HasPrefix(text, []byte("curl"))
	switch port := barePort.FindSubmatch(text); {
	case at != nil:
		b.Port = cmp.Or(portOf(part(2)), "443")
		b.Probe.Protocol, b.Probe.Path = model.ProtocolOf(part(1)), cmp.Or(part(3), "/")
		if isCurl && !failFlag.Match(text) {
			b.Probe.PassesErrors = "true"
		}
	case text[0] == 'n' && port != nil:
		b.Port = model.Value(port[1])
	case text[0] != 'n':
		b.Probe.Protocol = model.UnknownProtocol
	}
	if forgiven.Match(text) {
		b.Doubt = "its script goes on when the request fails"
	} else if bytes.Contains(text, []byte("http_code")) && !bytes.Contains(masked[start:], []byte("200")) {
		b.Doubt = "its script looks for another status than 200"
	}
	b.Hints = string(b.Port)
	b.Fix = func(r model.Repair) (edits []model.Edit, _ error) {
		if r.Request && (at == nil || b.Probe.Protocol != model.HTTPS) {
			return nil, errors.New("its command is no HTTPS request; " +
				"use `curl --fail --silent --insecure https://127.0.0.1:PORT/readyz`")
		}
		if b.Probe.PassesErrors != "" {
			edits = append(edits, file.Insert(start+len("curl"), " --fail"))
		}
		if r.Request && !strings.HasPrefix(string(b.Probe.Path), "/readyz") {
			edits = append(edits, model.Edit{File: file, Start: start + at[6], End: start + at[7], Text: "/readyz"})
		}
		for name, value := range map[string]int{"interval": int(r.Interval.Seconds()), "fall": r.Failures} {
			if value > 0 {
				edits = append(edits, s.timing[name].replaced(s.conf, fmt.Sprint(value)))
			}
		}
		return edits, nil
	}
	return b
}
