package backup

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/garboard/garboard/internal/controlplane/spec"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filesNamed(names ...string) (files []File) {
	for _, name := range names {
		files = append(files, File{Name: name})
	}
	return files
}

func namesIn(t testing.TB, store Store) (names []string) {
	files, err := store.List(context.Background(), "")
	must(t, err)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// shortFiles expands names such as "1400 scheduled_c-10", whose time is on 1 January.
func shortFiles(short ...string) (files []File) {
	for _, name := range short {
		clock, kind, _ := strings.Cut(name, " ")
		files = append(files, File{Name: "a-abcdef_20260101-" + clock + "00_" + kind + ".tar"})
	}
	return files
}

func TestAPointIsFoundOrItsGapIsNamed(t *testing.T) {
	whole := []string{
		"1359 changes_c-5-12", "1400 scheduled_c-10", "1401 changes_c-13-20", "1402 changes_c-21-30",
		"1403 changes_c-13-40", "1403 scheduled_c-42", "1404 changes_c-41-50",
	}
	holed := []string{"1400 scheduled_c-10", "1401 changes_c-11-20", "1403 changes_c-31-40"}
	mended := append(slices.Clone(holed), "1410 scheduled_d-90", "1411 changes_d-88-95")
	plain := []string{"1400 scheduled", "1500 before-1.34.3", "1600 manual"}
	for _, c := range []struct {
		files    []string
		at, want string
	}{
		{whole, "", "scheduled_c-42"}, {whole, "41", "scheduled_c-10"}, {whole, "42", "scheduled_c-42"},
		{whole, "14:03", "scheduled_c-10"}, {whole, "14:03:01", "scheduled_c-42"},
		{whole, "9", "no continuous backup has the revision 9"}, {whole, "51", "no continuous backup"},
		{whole, "14:00", "the backups begin at"}, {whole, "14:05", "the backups end at"},
		{holed, "20", "scheduled_c-10"}, {holed, "35", "before the gap is 20"}, {holed, "", "before the gap is 20"},
		{holed, "14:02", "are missing"},
		{mended, "", "scheduled_d-90"}, {mended, "14:05", "between"}, {mended, "35", "between"},
		{append(slices.Clone(holed), "1500 manual"), "", "manual"},
		{[]string{"1400 scheduled_c-10", "1401 changes_c-11-20", "1402 scheduled_c-25"}, "", "scheduled_c-25"},
		{[]string{"1401 changes_c-11-20"}, "", "no snapshot"},
		{plain, "", "manual"}, {plain, "15:30", "before-1.34.3"}, {plain, "17:00", "manual"},
		{plain, "13:00", "begin at"},
	} {
		point, err := spec.ParsePoint(c.at, time.Date(2026, 1, 1, 20, 0, 0, 0, time.UTC))
		must(t, err)
		_, base, err := Histories(shortFiles(c.files...))[0].choose(point)
		if got := fmt.Sprint(base.Name, err); !strings.Contains(got, c.want) {
			t.Errorf("%q of %v: got %s, want %s", c.at, c.files, got, c.want)
		}
	}
	if gaps := Histories(shortFiles(whole...))[0].Gaps; len(gaps) > 0 {
		t.Errorf("a whole chain has %v", gaps)
	}
}

func TestRetentionKeepsAllThatAKeptSnapshotNeeds(t *testing.T) {
	files := shortFiles(
		"1300 scheduled_b-1", "1301 changes_b-2-3", "1400 scheduled_c-10", "1401 changes_c-9-20",
		"1402 changes_c-21-30",
		"1402 scheduled_c-25", "1403 changes_c-31-40", "1404 scheduled_c-45", "1405 changes_d-90-95", "1200 manual")
	for keep, want := range map[int][]File{
		4: nil,
		3: {files[1], files[0]},
		2: {files[1], files[3], files[0], files[2]},
		1: {files[1], files[3], files[4], files[6], files[0], files[2], files[5]},
	} {
		if got := filesNamed(expired(files, files[7].Name, keep)...); !slices.Equal(got, want) {
			t.Errorf("keeping %d deletes %v, want %v", keep, got, want)
		}
	}
}

func TestExtraSnapshotsPushOutNoScheduledOne(t *testing.T) {
	files := shortFiles("1200 scheduled", "1300 extra_b-1", "1301 changes_b-2-3", "1400 scheduled", "1500 extra_c-7",
		"1501 changes_c-8-9", "1600 scheduled")
	if got := expired(files[:5], files[4].Name, 1); len(got) > 0 {
		t.Errorf("an extra one deletes %v", got)
	}
	if got, want := filesNamed(expired(files, files[6].Name, 2)...),
		[]File{files[2], files[0], files[1]}; !slices.Equal(got, want) {
		t.Errorf("a scheduled one deletes %v, want %v", got, want)
	}
}

func TestTheNewestOfSeveralPlanesIsNeverChosen(t *testing.T) {
	all := Histories(filesNamed("a-111111_20260101-000000_scheduled.tar", "a-222222_20260102-000000_scheduled.tar.age",
		"a-b-333333_20260103-000000_manual.tar"))
	for wanted, want := range map[*Wanted]string{
		{Plane: "a"}: "backups of 2 planes: 111111", {Plane: "c"}: "no backup of c",
		{Plane: "c", AnyPlane: true}: "backups of 3 planes", {Plane: "a-b"}: "333333",
		{Plane: "a", PlaneID: "111111"}: "111111", {Plane: "a", PlaneID: "444444"}: "no backup of a plane with the ID",
	} {
		h, err := wanted.historyAmong(all)
		if err == nil && h.PlaneID != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %+v, %v", wanted, h, err)
		}
	}
}

func FuzzHistories(f *testing.F) {
	f.Add("a-abcdef_20260101-140000_scheduled_c-10.tar a-abcdef_20260101-140100_changes_c-13-20.tar.age", int64(15))
	f.Fuzz(func(t *testing.T, names string, revision int64) {
		for _, h := range Histories(filesNamed(strings.Fields(names)...)) {
			span, _, err := h.choose(spec.Point{Revision: max(revision, 0)})
			reached := span.From.Revision
			for _, e := range span.Increments {
				if e.First > reached+1 {
					t.Errorf("%s follows a gap", e.Name)
				}
				reached = e.Last
			}
			if err == nil && reached < revision {
				t.Errorf("%+v does not reach %d", span, revision)
			}
		}
	})
}
