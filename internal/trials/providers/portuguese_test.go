package providers_test

import (
	"encoding/hex"
	"net/http"
	"strings"
)

// portuguese names everything in Portuguese, and leaves out fields that are
// null. Its list shows no owner and no sibling's key, and revoked keys stand
// beside it. Its secrets are bytes, written in hex.
var portuguese = provider{
	name: "portuguese", ours: "org_8Hq2LmX4", sibling: "org_3Tz9KpB7",
	api:     portugueseAPI,
	resends: []string{"doc_signed", "doc_completed"}, listsSigners: true,
	origin: func(owner string, k key) object {
		return object{"signed_scope": ifShared(k, "conta", "organização"), "organizacao_id": owner, "conta_id": "cta_51Vd0RnE"}
	},
	sign: func(k key, body []byte) string { return strings.ToUpper(hex.EncodeToString(mac(k.random, body))) },
}

var situacoes = map[string]string{
	"in_progress": "Em andamento", "completed": "Concluída", "canceled": "Cancelada", "expired": "Expirada",
	"pending": "Pendente", "notified": "Notificado", "viewed": "Visualizou", "signed": "Assinou", "declined": "Recusou",
}

func erro(w http.ResponseWriter, status int, codigo, mensagem string) {
	reply(w, status, object{"sucesso": false, "erro": object{"codigo": codigo, "mensagem": mensagem}})
}

func portugueseAPI(b *backend) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		erro(w, 404, "ROTA_INEXISTENTE", "Rota não encontrada.")
	})
	mux.HandleFunc("GET /v1/webhook/segredo", func(w http.ResponseWriter, _ *http.Request) {
		chave := func(k key) object {
			return object{"keyId": k.id, "segredo": hex.EncodeToString(k.random), "alcance": ifShared(k, "conta", "organização"),
				"ambiente": "producao", "algoritmo": "HMAC-SHA256", "contaId": "cta_51Vd0RnE", "criadoEm": "02/03/2026 11:07:31"}
		}
		var validas []object
		for _, k := range b.visibleKeys() {
			validas = append(validas, chave(k))
		}
		revogada := chave(key{id: "whk_ANTIGA000001", random: []byte("um segredo que vazou em fevereiro"), owner: b.ours})
		reply(w, 200, object{"sucesso": true, "dados": object{"secrets": validas, "revogados": []object{revogada}}})
	})
	comSolicitacao := func(pattern string, dados func(envelope) object) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if e, ok := find(r.PathValue("numero")); ok {
				reply(w, 200, object{"sucesso": true, "protocolo": "d41c8e02-6f7b-4c39-a1d5-92b0e3f4a678", "dados": dados(e)})
			} else {
				erro(w, 404, "NAO_ENCONTRADA", "Solicitação não encontrada.")
			}
		})
	}
	comSolicitacao("GET /v1/solicitacoes/{numero}", func(e envelope) object {
		var signatarios []object
		for _, s := range e.signers {
			signatarios = append(signatarios, object{"nome": s.name, "cpf": "123.456.789-09", "papel": "Parte", "situacao": situacoes[s.status],
				"contato": object{"email": s.email, "celular": "+5511987654321"}})
		}
		solicitacao := object{"numero": e.number, "identificador": e.token, "titulo": "Cédula de crédito", "situacao": situacoes[e.status],
			"tipoAssinatura": "Avançada", "contaId": "cta_51Vd0RnE", "prazo": "20/12/2026", "signatarios": signatarios,
			"organizacao": object{"codigo": b.ours, "razaoSocial": "Crédito Azul S.A.", "cnpj": "12.345.678/0001-95"},
			"historico":   []object{{"acao": "Criada", "usuario": "paula@example.com", "em": "20/11/2026 09:00:00"}}}
		if e.externalID != "" {
			solicitacao["referenciaExterna"] = e.externalID
		}
		return solicitacao
	})
	comSolicitacao("GET /v1/solicitacoes/{numero}/pdf", func(e envelope) object {
		return object{"link": b.link(signedName(e)), "nomeArquivo": "cedula.pdf", "validoAte": "21/11/2026 09:00:00"}
	})
	mux.HandleFunc("POST /v1/webhook/resend", func(w http.ResponseWriter, r *http.Request) {
		numero := input(r)["numeroSolicitacao"]
		switch e, ok := find(string(numero)); {
		case numero == nil:
			erro(w, 400, "CAMPO_OBRIGATORIO", "O campo numeroSolicitacao é obrigatório.")
		case !ok:
			erro(w, 404, "NAO_ENCONTRADA", "Solicitação não encontrada.")
		default:
			b.resend(e)
			reply(w, 200, object{"sucesso": true, "erro": nil})
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Chave "+apiKey {
			erro(w, 401, "NAO_AUTORIZADO", "Chave de API inválida.")
			return
		}
		mux.ServeHTTP(w, r)
	})
}
