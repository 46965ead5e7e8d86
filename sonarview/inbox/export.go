package inbox

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
)

// Export writes a zip for an auditor or a data subject. ref is an external id or a
// token, tracked or not. The zip holds:
//
//   - timeline.json: the [History], in which each delivery names the file of its body;
//   - deliveries/000001.json and 000001.signature, and so on: each exact body that is
//     still stored, and its header, which `sonarview verify` takes;
//   - signed.pdf, if one is kept;
//   - LEIA-ME.txt, which explains these in Portuguese and English;
//   - SHA256SUMS, which `sha256sum -c` checks.
//
// It fails before it writes anything if the PDF is missing or damaged. After any later
// error, w holds no valid zip.
func (b *Inbox) Export(ctx context.Context, w io.Writer, ref string) error {
	token, err := b.tokenOf(ctx, ref)
	if err != nil {
		return err
	}
	file, err := b.tables.pdf(ctx, token)
	if err != nil {
		return err
	}
	var pdf io.ReadCloser
	if file != nil {
		if pdf, err = b.openVerifiedPDF(ctx, file); err != nil {
			return err
		}
		defer pdf.Close()
	}
	if err := b.tables.recordAction(ctx, token, Action{Kind: ActionExport}); err != nil {
		return err
	}
	h, err := b.historyOf(ctx, token)
	if err != nil {
		return err
	}
	keys, err := b.tables.deliveryKeys(ctx, token)
	if err != nil {
		return err
	}

	z := &exportZip{Writer: zip.NewWriter(w), at: b.opts.Now()}
	timeline := exportedHistory{History: h}
	for i := 0; i < len(keys) && z.err == nil; i++ { // One at a time, since a body may be a megabyte.
		d, err := b.tables.delivery(ctx, token, keys[i])
		if err != nil {
			return err
		}
		if d != nil {
			timeline.Deliveries = append(timeline.Deliveries, z.addDelivery(*d, len(timeline.Deliveries)+1))
		}
	}
	if pdf != nil {
		z.add("signed.pdf", zip.Store, pdf)
	}
	text, err := json.MarshalIndent(timeline, "", "  ")
	if err != nil {
		return err
	}
	z.add("timeline.json", zip.Deflate, bytes.NewReader(text))
	z.add("LEIA-ME.txt", zip.Deflate, strings.NewReader(readMe))
	z.add("SHA256SUMS", zip.Deflate, strings.NewReader(z.sums.String()))
	if z.err == nil {
		z.err = z.Close()
	}
	if z.err != nil {
		return fmt.Errorf("inbox: writing the zip: %w", z.err)
	}
	return nil
}

const readMe = `signed.pdf     O documento assinado, se foi guardado.
               The signed document, if it was kept.
timeline.json  O histórico: avisos, eventos processados, pendências e ações de pessoas.
               The history: deliveries, processed events, problems and people's actions.
deliveries/    Cada aviso como chegou, com a sua assinatura HMAC.
               Each delivery as it arrived, with its HMAC.
SHA256SUMS     O hash de cada arquivo. Confira com "sha256sum -c SHA256SUMS".
               The hash of each file. Check them with "sha256sum -c SHA256SUMS".

Para conferir um aviso, com acesso à API da conta ou com o segredo em SONARVIEW_WEBHOOK_SECRET:
To check a delivery, with access to the account's API or with the secret in SONARVIEW_WEBHOOK_SECRET:

  sonarview verify -signature "$(cat deliveries/000001.signature)" deliveries/000001.json
`

type exportedHistory struct {
	History
	Deliveries []exportedDelivery
}

type exportedDelivery struct {
	Delivery
	Body string // the file's name, or "" if the body is gone
}

// exportZip does nothing after its first error. No name in it comes from a sender.
type exportZip struct {
	*zip.Writer
	at   time.Time
	sums strings.Builder
	err  error
}

func (z *exportZip) addDelivery(d Delivery, n int) exportedDelivery {
	var name string
	if d.Body != nil {
		name = fmt.Sprintf("deliveries/%06d.json", n)
		z.add(name, zip.Deflate, bytes.NewReader(d.Body))
		z.add(fmt.Sprintf("deliveries/%06d.signature", n), zip.Store, strings.NewReader(d.Signature))
	}
	d.Body = nil
	return exportedDelivery{d, name}
}

func (z *exportZip) add(name string, method uint16, content io.Reader) {
	if z.err != nil {
		return
	}
	var w io.Writer
	if w, z.err = z.CreateHeader(&zip.FileHeader{Name: name, Method: method, Modified: z.at}); z.err != nil {
		return
	}
	sum := sha256.New()
	_, z.err = io.Copy(io.MultiWriter(w, sum), content)
	fmt.Fprintf(&z.sums, "%x  %s\n", sum.Sum(nil), name)
}
