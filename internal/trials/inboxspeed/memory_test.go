package inboxspeed_test

import (
	"io"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/internal/trials/rig"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// BenchmarkInboxMemory reports the most that the heap grows in a large piece of work, garbage included.
func BenchmarkInboxMemory(b *testing.B) {
	for _, kind := range databases {
		b.Run(kind.Name+"/Track-100k", func(b *testing.B) {
			s, list := newService(b, kind, rig.NewDatabase(b, kind.Dialect), nil), requestsUpTo(100_000)
			figures := map[string]float64{}
			weigh(figures, "Track", func() { testkit.Must(b, s.Track(b.Context(), list...)) })
			reportOnce(b, figures)
		})

		b.Run(kind.Name+"/PDF-100MB", func(b *testing.B) {
			const size, completed = 100_000_000, 10
			s := newService(b, kind, rig.NewDatabase(b, kind.Dialect), &inbox.Options{Archive: inbox.Folder(b.TempDir())})
			s.pdfBytes.Store(size)
			testkit.Must(b, s.Track(b.Context(), requestOf(completed)))
			figures := map[string]float64{}
			weigh(figures, "keep", func() { s.check(b) })
			weigh(figures, "Export", func() { testkit.Must(b, s.Export(b.Context(), io.Discard, tokenOf(completed))) })
			found, err := s.Search(b.Context(), tokenOf(completed))
			if testkit.Must(b, err); found[0].PDF == nil || found[0].PDF.Size < size {
				b.Fatalf("the archive has %+v", found[0].PDF)
			}
			reportOnce(b, figures)
		})
	}
}

func weigh(figures map[string]float64, name string, do func()) {
	var nanoseconds float64
	heap := testkit.PeakHeap(func() { nanoseconds = elapsed(do) })
	figures[name+"-heap-MB"], figures[name+"-ms"] = float64(heap)/1e6, nanoseconds/1e6
}
