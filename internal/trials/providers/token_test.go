package providers_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strconv"
)

// tokenKeyed is FastAPI, with documents keyed by token. The number is a field
// of the status, and the routes that take it are an older part of the API. The
// status counts the signers and does not list them. Secrets and digests are in
// base64, and the list shows no owner and no sibling's key.
var tokenKeyed = provider{
	name: "token", ours: "credito-azul", sibling: "seguros-azul",
	api:     tokenAPI,
	resends: []string{"doc_completed", "doc_signed"},
	origin: func(owner string, k key) object {
		return object{"signed_scope": ifShared(k, "shared", "workspace"), "meta": object{"workspace": owner, "api_version": "2026-01"}}
	},
	sign: func(k key, body []byte) string { return base64.StdEncoding.EncodeToString(mac(k.random, body)) },
}

func tokenAPI(b *backend) http.Handler {
	notFound := func(w http.ResponseWriter, _ *http.Request) { reply(w, 404, object{"detail": "Not Found"}) }
	mux := http.NewServeMux()
	mux.HandleFunc("/", notFound)
	mux.HandleFunc("GET /v1/signing-keys", func(w http.ResponseWriter, _ *http.Request) {
		var list []object
		for _, k := range b.visibleKeys() {
			sum := sha256.Sum256(k.random)
			list = append(list, object{"kid": k.id, "key": base64.StdEncoding.EncodeToString(k.random), "fingerprint": hex.EncodeToString(sum[:]),
				"alg": "HS256", "use": "sig", "visibility": ifShared(k, "shared", "workspace"), "created": 1772460451})
		}
		reply(w, 200, object{"secrets": list, "next_cursor": nil})
	})
	document := func(w http.ResponseWriter, e envelope) {
		state := e.status
		if word, ok := map[string]string{"completed": "finished", "canceled": "voided"}[state]; ok {
			state = word
		}
		reply(w, 200, object{"object": "document", "id": e.token, "number": e.number, "reference": orNull(e.externalID), "state": state,
			"workspace": b.ours, "template_number": 213, "page_count": 4, "signer_count": len(e.signers), "created": 1795176000,
			"metadata": object{}, "self": "https://api.example.com/v1/documents/" + e.token})
	}
	mux.HandleFunc("GET /v1/documents/{token}", func(w http.ResponseWriter, r *http.Request) {
		if e, ok := find(r.PathValue("token")); ok && e.token == r.PathValue("token") {
			document(w, e)
		} else {
			notFound(w, r)
		}
	})
	byNumber := func(pattern string, serve func(http.ResponseWriter, envelope)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if e, ok := find(r.PathValue("number")); ok && strconv.Itoa(e.number) == r.PathValue("number") {
				serve(w, e)
			} else {
				notFound(w, r)
			}
		})
	}
	byNumber("GET /v1/legacy/{number}", document)
	byNumber("GET /v1/legacy/{number}/file", func(w http.ResponseWriter, e envelope) {
		w.Header().Set("Content-Type", "application/pdf")
		_, _ = w.Write(pdf(signedName(e)))
	})
	mux.HandleFunc("POST /v1/webhook/resend", func(w http.ResponseWriter, r *http.Request) {
		body := input(r)
		switch e, ok := find(string(body["number"])); {
		case body["number"] == nil:
			reply(w, 422, object{"detail": []object{{"type": "missing", "loc": []string{"body", "number"}, "msg": "Field required", "input": body}}})
		case !ok:
			notFound(w, r)
		default:
			b.resend(e)
			w.WriteHeader(204)
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Auth") != "Token "+apiKey {
			reply(w, 403, object{"detail": "Not authenticated"})
			return
		}
		mux.ServeHTTP(w, r)
	})
}
