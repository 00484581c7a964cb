package proxies

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/garboard/garboard/internal/lbcheck/model"
)

const readyzOption = "option httpchk GET /readyz"

// fix edits only the section's own lines, since its defaults may serve other backends.
func (s *section) fix(file *model.File, b model.Balancer) (edits []model.Edit) {
	request := false
	for _, one := range s.servers {
		b.Probe = s.probe(one)
		if verdict, _ := b.Judge(); verdict != model.OK {
			request = request || b.Repair().Request
			edits = append(edits, s.fixServer(file, one, b)...)
		}
	}
	if request {
		edits = append(edits, s.fixRules(file)...)
	}
	return edits
}

func (s *section) fixServer(file *model.File, one server, b model.Balancer) (edits []model.Edit) {
	repair, added := b.Repair(), ""
	set := func(name, value string) {
		if own, has := one.own[name]; has {
			edits = append(edits, own.replaced(file, value))
		} else if value == name {
			added += " " + name
		} else {
			added += " " + name + " " + value
		}
	}
	if !one.all.on("check") {
		set("check", "check")
	}
	if repair.Request {
		if !one.all.on("check-ssl") && !s.tls {
			set("check-ssl", "check-ssl")
		}
		if one.all["verify"].Value+one.all["ca-file"].Value == "" {
			set("verify", "none")
		}
		if b.SidePort() && one.all["port"].Value != "" && b.Port.Number() > 0 {
			set("port", string(b.Port))
		}
	}
	if repair.Interval > 0 {
		set("inter", repair.Interval.String())
	}
	if repair.Failures > 0 {
		set("fall", fmt.Sprint(repair.Failures))
	}
	// A string of the host file may end right after the last word.
	last := one.line[len(one.line)-1]
	address := one.line[2]
	if bytes.Contains(file.Text[address.end:last.end], []byte("{%")) && one.line[0].Is("server") {
		// The line's end may be inside a condition.
		last = address
	}
	end := last.start + len(strings.TrimRight(string(file.Text[last.start:last.end]), "`"))
	return append(edits, file.Insert(end, added))
}

func (s *section) fixRules(file *model.File) (edits []model.Edit) {
	if s.kind == "httpchk" && model.Readyz(cmp.Or(s.sent, s.path)) && passesErrors(s.expects) == "" && !s.plain {
		return nil
	}
	sends := slices.ContainsFunc(s.rules, func(line []word) bool {
		return line[0].Is("http-check") && after(line, "uri") != ""
	})
	hasOption := false
	for _, line := range s.rules {
		whole, last := word{start: line[0].start, end: line[len(line)-1].end}, line[len(line)-1]
		switch uri := slices.IndexFunc(line, func(w word) bool { return w.Is("uri") }); {
		case after(line, "option") == "httpchk" && line[0].Is("option"):
			hasOption = true
			if len(line) > 3 {
				edits = append(edits, line[2].replaced(file, "GET"), line[3].replaced(file, "/readyz"))
			} else if len(line) == 3 || !sends {
				edits = append(edits, whole.replaced(file, readyzOption))
			}
		case line[0].Is("option", "no", "tcp-check"):
			// It would override the option, or be left with none to belong to.
			start, end := file.LineStart(whole.start), file.LineEnd(last.end)
			if strings.TrimSpace(string(file.Text[last.end:end])) == "" && start > 0 {
				whole.start, whole.end = start-1-bytes.Count(file.Text[max(start-2, 0):start], []byte("\r")), end
			}
			edits = append(edits, whole.replaced(file, ""))
		case uri >= 0 && uri+1 < len(line):
			edits = append(edits, line[uri+1].replaced(file, "/readyz"))
		case after(line, "http-check") == "expect" && passesErrors(s.expects) != "":
			edits = append(edits, whole.replaced(file, "http-check expect status 200"))
		case after(line, "http-check") == "connect" && s.plain:
			edits = append(edits, file.Insert(last.end, " ssl"))
		}
	}
	if !hasOption {
		// Right under the header it is outside any loop or condition of a template.
		indent := file.Indent(s.servers[0].line[0].start)
		edits = append(edits, file.Insert(file.LineEnd(s.header[0].start), "\n"+indent+readyzOption))
	}
	return edits
}
