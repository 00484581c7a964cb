package model

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"time"
)

// Setting is one to write. Its value is a Go literal: a quoted string, a number or true.
type Setting struct {
	Name, Literal string
	// Inner makes it a block.
	Inner []Setting
}

// Text is a setting with a string.
func Text(name, value string) Setting { return Setting{Name: name, Literal: strconv.Quote(value)} }

// Whole is one with a number.
func Whole(name string, value int) Setting { return Setting{Name: name, Literal: strconv.Itoa(value)} }

// Dialect is what a cloud calls the parts of a check, and their defaults.
// Terraform and the clouds' own templates differ only in this.
type Dialect struct {
	Protocol, Path, Port, Interval, Failures, Timeout, Codes string
	// Rises is set along with the failures where the two must be equal.
	Rises string
	// HTTPS is how the protocol is spelt.
	HTTPS                                                             string
	DefaultProtocol, DefaultInterval, DefaultFailures, DefaultTimeout Value
}

// Getter reads the settings of one block.
type Getter func(name string) Value

// Read fills in the defaults.
func (d Dialect) Read(get Getter) Probe {
	p := Probe{
		Protocol:     ProtocolOf(cmp.Or(get(d.Protocol), d.DefaultProtocol)),
		Path:         cmp.Or(get(d.Path), "/"),
		Port:         get(d.Port),
		Interval:     cmp.Or(get(d.Interval), d.DefaultInterval).Seconds(),
		Failures:     cmp.Or(get(d.Failures), d.DefaultFailures).Number(),
		PassesErrors: Admits(get(d.Codes)),
	}
	if p.Port.Is("traffic-port") {
		p.Port = ""
	}
	return p
}

// Write lists the settings that a repair changes.
func (d Dialect) Write(b Balancer, r Repair, get Getter) (settings []Setting, _ error) {
	add := func(needed bool, s Setting) {
		if needed && s.Name != "" {
			settings = append(settings, s)
		}
	}
	if r.Request {
		if b.SidePort() && b.Port.Number() == 0 {
			return nil, errors.New("the backends' port cannot be resolved; give it with --var")
		}
		add(b.Probe.Protocol != HTTPS, Text(d.Protocol, d.HTTPS))
		add(!Readyz(b.Probe.Path), Text(d.Path, "/readyz"))
		add(b.SidePort(), Whole(d.Port, b.Port.Number()))
		add(b.Probe.PassesErrors != "", Text(d.Codes, "200"))
	}
	add(r.Interval > 0, Whole(d.Interval, int(r.Interval.Seconds())))
	timeout := cmp.Or(get(d.Timeout), d.DefaultTimeout).Seconds()
	add(r.Interval > 0 && timeout >= r.Interval, Whole(d.Timeout, int(r.Interval/time.Second/2)))
	add(r.Failures > 0, Whole(d.Failures, r.Failures))
	add(r.Failures > 0 && get(d.Rises).Number() != r.Failures, Whole(d.Rises, r.Failures))
	return settings, nil
}

// Declines is the Fix of a balancer that cannot be mended in place.
func Declines(why string) func(Repair) ([]Edit, error) {
	return func(Repair) ([]Edit, error) { return nil, errors.New(why) }
}

// AzureBasic is why a Basic load balancer is declined.
const AzureBasic = "Azure's Basic SKU has no HTTPS probe; move to the Standard SKU, which replaces the load balancer"

var classicTarget = regexp.MustCompile(`^(\w+):([^/]*)(.*)$`)

// Classic reads the check of AWS's classic load balancer, whose target is PROTOCOL:PORT/PATH.
func Classic(d Dialect, get Getter) Probe {
	p := d.Read(get)
	if parts := classicTarget.FindStringSubmatch(string(get(d.Protocol))); parts != nil {
		p.Protocol, p.Port, p.Path = ProtocolOf(Value(parts[1])), Value(parts[2]), Value(parts[3])
	} else {
		p.Protocol = UnknownProtocol
	}
	return p
}

// WriteClassic is Write for that.
func WriteClassic(d Dialect, b Balancer, r Repair, get Getter) ([]Setting, error) {
	timing := r
	timing.Request = false
	settings, _ := d.Write(b, timing, get)
	if !r.Request {
		return settings, nil
	}
	if b.Port.Number() == 0 {
		return nil, errors.New("the backends' port cannot be resolved; give it with --var")
	}
	return append(settings, Text(d.Protocol, "HTTPS:"+string(b.Port)+"/readyz")), nil
}
