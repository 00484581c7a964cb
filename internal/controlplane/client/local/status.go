package local

import (
	"context"
	"fmt"
	"time"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/client"
	"github.com/garboard/garboard/internal/controlplane/engine"
	"github.com/garboard/garboard/internal/controlplane/plan"
	"github.com/garboard/garboard/internal/controlplane/platform/process"
	"github.com/garboard/garboard/internal/controlplane/supervisor"
)

// Status returns the supervisor's report. Where none answers, it looks at the plane itself.
func (p *Plane) Status(ctx context.Context) (client.StatusReport, error) {
	plane, err := p.folder.Load()
	if err != nil {
		return client.StatusReport{}, err
	}
	document := plane.Local.Document
	if report, err := p.supervisor.Report(ctx); err == nil && len(report.Plane.Status.Conditions) > 0 {
		// The spec may have changed since the supervisor's last pass.
		report.Plane.ObjectMeta, report.Plane.Spec = document.ObjectMeta, document.Spec
		return report, nil
	}

	observer := p.observer()
	defer observer.Close()
	if err := observer.Look(ctx, plane, &document); err != nil {
		return client.StatusReport{}, err
	}
	switch {
	case p.supervisor.IsThisProcess():
		// Its first pass has yet to judge the spec.
		document.Status.ObservedGeneration = 0
	case p.isDown() && plane.Spec.Sleeping && document.Spec.Sleeping:
		engine.ReportSleeping(&document, p.Ref(), time.Now())
	case p.isDown():
		engine.ReportDown(&document, p.Ref(), time.Now())
	default:
		p.reportNoSupervisor(&document)
	}
	return client.StatusReport{Plane: document}, nil
}

func (p *Plane) reportNoSupervisor(document *v1alpha1.ControlPlane) {
	status := &v1alpha1.InstanceStatus{Name: supervisor.Name, Message: "it is not running"}
	if silent := p.supervisor.Other(); silent != nil {
		status.PID, status.Message = silent.PID, "it does not answer"
	}
	document.Status.Supervisor = status
	err := fmt.Errorf("no supervisor answers, so nothing is changed or repaired; `%s` starts one",
		p.Ref().Command("up"))
	engine.ReportFailure(document, engine.ReasonNoSupervisor, err, time.Now())
}

// Forecast observes the plane once, and stores nothing.
func (p *Plane) Forecast(ctx context.Context, edit client.Edit) ([]plan.Step, error) {
	plane, err := p.loadToChange()
	if err != nil {
		return nil, err
	}
	wanted, err := p.edited(ctx, plane, edit)
	if err != nil {
		return nil, err
	}
	observer := p.observer()
	defer observer.Close()
	return observer.Forecast(ctx, plane, wanted)
}

// observer is an engine that is only asked to look.
func (p *Plane) observer() *engine.Engine {
	nothing := func() {}
	return supervisor.NewEngine(&process.Store{Folder: p.folder}, process.NewPlatform(p.folder, nothing), nothing)
}
