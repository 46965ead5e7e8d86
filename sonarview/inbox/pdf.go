package inbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/internal/database"
	"github.com/sonarview-go/sonarsign/sonarview"
	"github.com/sonarview-go/sonarsign/sonarview/internal/atomicfile"
	"github.com/sonarview-go/sonarsign/sonarview/internal/pacing"
	"github.com/sonarview-go/sonarsign/sonarview/internal/sweep"
)

// wantPDF adds the task of keeping a completion's PDF. It comes before the receiver, and
// stores the link first, so that neither waits for the other.
func (j *job) wantPDF(ctx context.Context, f *facts, d decision) error {
	if !d.completed || !j.rules.archives || j.wantsPDF {
		return nil
	}
	if d.step == stepRun && d.source != nil && !d.source.stored {
		if v := j.rules.judge(f, d.source); v.standing == StandingProven {
			if err := j.file(ctx, f, v, wait(stateReady, OutcomeHeld, "", nil)); err != nil {
				return err
			}
		}
	}
	j.wantsPDF = true
	return j.tables.wantTask(ctx, j.token, taskPDF)
}

// keepPDF does the task of that name.
func (j *job) keepPDF(ctx context.Context) error {
	f, err := j.tables.facts(ctx, j.token, taskPDF)
	if err != nil {
		return err
	}
	if f.cause = j.cause; j.cause == byTask && !j.mayTouch(f) {
		return nil
	}
	d := j.tryPDF(ctx, f)
	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	f.now = j.now()
	return errors.Join(j.worthReporting(d), j.schedule(ctx, f, d))
}

// tryPDF makes one attempt, and says what becomes of the task.
func (j *job) tryPDF(ctx context.Context, f *facts) decision {
	uncount, err := j.begin(ctx, f, stateRunning, ProblemPDFFailed)
	if err != nil {
		return hindered(j.cause, ProblemPDFFailed, err)
	}
	err = j.archivePDF(ctx, f)
	switch {
	case err == nil:
		return over(OutcomeProcessed, nil)
	case ctx.Err() != nil, sweep.Throttled(err), errors.Is(err, sweep.ErrStopped): // An Archive's own context.Canceled is a failure.
		uncount()
		return later(errors.Join(sweep.ErrStopped, err))
	}
	return failure(ProblemPDFFailed, fmt.Errorf("inbox: keeping the PDF: %w", err)).afterRunning()
}

// archivePDF returns nil once the archive has the PDF that the record describes.
func (j *job) archivePDF(ctx context.Context, f *facts) error {
	if !j.rules.archives {
		return errNoArchive
	}
	kept, err := j.tables.pdf(ctx, j.token)
	if err != nil {
		return err
	}
	var lost string
	if kept != nil {
		err := j.archiver.Detach(ctx, j.token, func(ctx context.Context) error { return j.verifyPDF(ctx, kept) })
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDamagedPDF) {
			return err
		}
		lost = kept.Name
	}

	// The file loses its name at once where the system allows that, so a kill leaves nothing.
	// If the kill comes first, tidy removes the file.
	spool, err := atomicfile.CreateTemp(os.TempDir())
	if err != nil {
		return err
	}
	if os.Remove(spool.Name()) != nil {
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	file, err := j.download(ctx, f, spool)
	if err != nil {
		return err
	}
	pdf := io.NewSectionReader(spool, 0, file.Size)
	if err := j.archiver.Detach(ctx, j.token, func(ctx context.Context) error { return j.opts.Archive.Put(ctx, file.Name, pdf) }); err != nil {
		return fmt.Errorf("the archive: %w", err)
	}

	ctx, cancel := database.Finishing(ctx)
	defer cancel()
	return j.tables.savePDF(ctx, j.token, file, lost)
}

// download tries the link of a proven delivery, and then one from the API.
func (j *job) download(ctx context.Context, f *facts, spool *os.File) (file File, err error) {
	fetch := func(ctx context.Context, link string, id sonarview.RequestID) error {
		if err := spool.Truncate(0); err != nil {
			return err
		}
		sum, w := sha256.New(), io.NewOffsetWriter(spool, 0)
		if err := j.client.Download(ctx, io.MultiWriter(w, sum), link, id); err != nil {
			return err
		}
		file.SHA256 = hex.EncodeToString(sum.Sum(nil))
		file.Name = fileName(j.token, file.SHA256)
		file.Size, err = w.Seek(0, io.SeekCurrent)
		return err
	}

	links, err := j.provenLinks(ctx, f)
	if err != nil {
		return file, err
	}
	var linkErr error
	for _, link := range links {
		if linkErr = fetch(ctx, link, 0); linkErr == nil {
			return file, nil
		}
	}

	// The number must be known to be this token's, or the PDF would be another contract's.
	if j.answer == nil {
		j.answer = j.ask(ctx, f.record)
	}
	if err := j.rules.misfit(f.record, j.answer); err != nil {
		return file, errors.Join(linkErr, err)
	}
	id := cmp.Or(f.record.ID, j.answer.state.ID)
	if id == 0 {
		return file, errors.Join(linkErr, ErrNoNumber)
	}
	// Any other failure may be the file host's, and must not stop the status checks.
	var fetchErr error
	err = j.pass.run.Ask(j.rank(), func(context.Context) error {
		if fetchErr = fetch(pacing.ByCaller(ctx), "", id); sweep.Throttled(fetchErr) {
			return fetchErr
		}
		return nil
	})
	return file, cmp.Or(err, fetchErr)
}

// provenLinks leaves out the link of any other body, which a sibling may have written.
func (j *job) provenLinks(ctx context.Context, f *facts) (links []string, err error) {
	completion := &facts{record: f.record, task: newTask(j.token, completedName), listed: *j.listed.Load()}
	completion.evidence, err = j.tables.evidence(ctx, j.token, completedName)
	for _, v := range j.rules.judgeAll(completion) {
		if e, ok := v.event.(*events.DocCompleted); ok && v.standing == StandingProven && e.SignedFile != "" && !slices.Contains(links, e.SignedFile) {
			links = append(links, e.SignedFile)
		}
	}
	return links, err
}
