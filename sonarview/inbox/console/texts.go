package console

// texts has every word of the console. A name that ends in ".one" is a singular, and one
// that ends in ".?" stands for any word of the provider's that is not listed.
//
// The texts keep to one vocabulary. A signature request is a document, a delivery is a
// notice ("aviso"), the receiver is "your system", an external id is a reference, to track
// is to register ("cadastrar"), and Done is settled by hand ("encerrado").
var texts = map[string]Text{
	"title":            {"Assinaturas", "Signatures"},
	"menu":             {"Menu", "Menu"},
	"menu.replay":      {"Reprocessamento", "Replays"},
	"other_language":   {"English", "Português"},
	"role.0":           {"acesso de leitura", "read-only access"},
	"role.1":           {"acesso de suporte", "support access"},
	"role.2":           {"acesso de administrador", "administrator access"},
	"format.thousands": {".", ","},
	"format.day":       {"02/01/2006", "2 Jan 2006"},
	"format.time":      {"%s às\u00a0%s\u00a0%s", "%s at\u00a0%s\u00a0%s"},
	"today":            {"hoje", "today"},
	"yesterday":        {"ontem", "yesterday"},
	"tomorrow":         {"amanhã", "tomorrow"},
	"never":            {"ainda não houve", "none yet"},
	"cancel":           {"Cancelar", "Cancel"},
	"back.overview":    {"Voltar à visão geral", "Back to the overview"},
	"back.request":     {"Voltar ao documento", "Back to the document"},
	"hidden_link":      {"[link oculto]", "[hidden link]"},
	"failure":          {"Erro para a equipe técnica (em inglês)", "Error for your engineers"},
	"what_to_do":       {"O que fazer:", "What to do:"},
	"needs_role": {
		"Seu acesso não permite resolver isto. Envie o endereço desta página a quem tem mais acesso.",
		"Your access does not let you resolve this. Send this page's address to someone who has more."},
	"pager":          {"%s a %s de %s", "%s to %s of %s"},
	"pager.previous": {"Anteriores", "Previous"},
	"pager.next":     {"Próximos", "Next"},

	// The overview.
	"overview":               {"Visão geral", "Overview"},
	"overview.well":          {"Está tudo em ordem.", "All is well."},
	"overview.empty":         {"Ainda não há nenhum documento aqui.", "There are no documents here yet."},
	"overview.faulty":        {"Há uma falha geral. Avise a equipe técnica.", "There is a general fault. Tell your engineers."},
	"overview.problems":      {"%s pendências precisam de atenção.", "%s problems need attention."},
	"overview.problems.one":  {"1 pendência precisa de atenção.", "1 problem needs attention."},
	"overview.open":          {"Documentos em acompanhamento", "Documents being followed"},
	"overview.last_delivery": {"Último aviso da Sonarview", "Last notice from Sonarview"},
	"overview.last_check":    {"Última verificação automática", "Last automatic check"},
	"overview.see_all":       {"Ver todas as %s", "See all %s"},
	"overview.calm":          {"Alguém diz que já assinou?", "Does someone say that they have signed?"},
	"overview.calm.detail": {
		"Cole a referência, o número ou o token do documento na busca, no alto da página.",
		"Paste the document's reference, number or token in the search box above."},
	"chart":           {"Eventos dos últimos 30 dias", "Events of the last 30 days"},
	"chart.label":     {"Gráfico dos eventos processados por dia", "Chart of the events processed each day"},
	"chart.most":      {"Máximo em um dia: %s", "Most in one day: %s"},
	"chart.day":       {"Dia", "Day"},
	"chart.delivered": {"Vieram por aviso", "Came by notice"},
	"chart.recovered": {"Recuperados sem aviso", "Recovered without one"},
	"chart.table":     {"Ver dia a dia", "See each day"},
	"chart.empty":     {"Seu sistema não processou nenhum evento neste período.", "Your system processed no event in this period."},
	"help":            {"Como funciona", "How it works"},
	"help.delivery": {
		"Quando um documento é assinado, recusado, cancelado ou expira, a Sonarview manda um aviso (webhook), " +
			"e seu sistema processa esse evento.",
		"When a document is signed, refused, canceled or expires, Sonarview sends a notice (a webhook), and your system processes that event."},
	"help.check": {
		"Se um aviso se perde, a verificação automática consulta a Sonarview e recupera o evento.",
		"If a notice is lost, the automatic check asks Sonarview and recovers the event."},
	"help.ids": {
		"A referência é o código do documento no seu sistema, como o de um contrato. O número e o token são dados pela Sonarview.",
		"The reference is the document's code in your system, such as a contract's. The number and the token come from Sonarview."},

	// Faults of the whole inbox.
	"fault.no_checks": {"A verificação automática está parada", "The automatic check is not running"},
	"fault.no_checks.means": {
		"Ela não rodou nos últimos 20 minutos. Enquanto isso, avisos perdidos não são recuperados, e as novas tentativas ficam esperando.",
		"It has not run in the last 20 minutes. Meanwhile, lost notices are not recovered, and retries wait."},
	"fault.no_checks.do": {
		"Só a equipe técnica resolve: envie a mensagem abaixo agora. Para um caso urgente, abra o documento e use “Verificar agora”.",
		"Only your engineers can fix this: send them the message below now. For an urgent case, open the document and use “Check now”."},
	"fault.no_keys": {"Não conseguimos obter as chaves da Sonarview", "Sonarview's keys cannot be fetched"},
	"fault.no_keys.means": {
		"Sem elas não dá para saber se um aviso é autêntico. Os avisos já estão sendo recusados, ou serão em até um dia.",
		"Without them, nobody can tell whether a notice is authentic. Notices are being refused, or will be within a day."},
	"fault.no_keys.do": {
		"Só a equipe técnica resolve: envie a mensagem abaixo agora. A Sonarview pode estar fora do ar, ou a chave da API pode ter mudado.",
		"Only your engineers can fix this: send them the message below now. Sonarview may be down, or the API key may have changed."},
	"fault.nothing_tracked": {"Nenhum documento foi cadastrado", "No document has been registered"},
	"fault.nothing_tracked.means": {
		"Seu sistema precisa cadastrar aqui cada documento que cria. Sem isso, nenhuma assinatura é processada.",
		"Your system must register here each document that it creates. Until it does, no signature is processed."},
	"fault.nothing_tracked.do": {
		"Em uma instalação nova, isto some com o primeiro documento. Se já há documentos, envie a mensagem abaixo à equipe técnica.",
		"In a new installation, this goes away with the first document. If there are some already, send your engineers the message below."},
	"fault.webhooks_stopped": {"Os avisos parecem ter parado de chegar", "Notices seem to have stopped coming"},
	"fault.webhooks_stopped.means": {
		"A verificação achou eventos sem aviso, e nenhum aviso chegou desde então. Ela segue recuperando os eventos, mas com atraso.",
		"The check found events that had no notice, and none has come since. It goes on recovering events, but late."},
	"fault.webhooks_stopped.do": {
		"Envie a mensagem abaixo à equipe técnica. Para um caso urgente, abra o documento e use “Verificar agora”.",
		"Send your engineers the message below. For an urgent case, open the document and use “Check now”."},
	"fault.overdue": {"A verificação automática está atrasada", "The automatic check is behind"},
	"fault.overdue.means": {
		"Há mais trabalho do que ela consegue fazer, ou a Sonarview está pedindo para esperar. Pode haver documentos assinados ainda sem processar.",
		"There is more work than it can do, or Sonarview keeps asking it to wait. Some signed documents may not be processed yet."},
	"fault.overdue.do": {
		"Envie a mensagem abaixo à equipe técnica. Para um caso urgente, abra o documento e use “Verificar agora”.",
		"Send your engineers the message below. For an urgent case, open the document and use “Check now”."},
	"fault.held_space": {"O espaço para avisos não comprovados está acabando", "The space for unproven notices is running out"},
	"fault.held_space.means": {
		"Mais de 90%% dele está em uso. Quando encher, novos avisos desse tipo serão recusados.",
		"Over 90%% of it is used. Once it is full, new notices of that kind will be refused."},
	"fault.held_space.do": {
		"Só a equipe técnica resolve: envie a mensagem abaixo.",
		"Only your engineers can fix this: send them the message below."},

	// Problems of one signature request.
	"problems.none":     {"Não há mais pendências deste tipo.", "No problem of this kind is left."},
	"problem.since":     {"desde %s", "since %s"},
	"problem.attempts":  {"%s\u00a0tentativas", "%s\u00a0attempts"},
	"problem.next_try":  {"próxima tentativa: %s", "next try: %s"},
	"problem.dismissed": {"dispensada", "dismissed"},
	"problem.stopped": {
		"O evento não será mais tentado. Se já foi pago por fora, encerre. Se ainda precisa ser processado, um administrador pode liberá-lo.",
		"The event will not be tried again. If payment was made elsewhere, mark it as settled. " +
			"If it still has to be processed, an administrator can release it."},

	"problem.receiver_failed": {"Seu sistema deu erro ao processar", "Your system failed while processing"},
	"problem.receiver_failed.means": {
		"O evento aconteceu, mas seu sistema não conseguiu processá-lo. O sistema tenta de novo automaticamente, com pausas cada vez maiores.",
		"The event happened, but your system could not process it. It is tried again automatically, less and less often."},
	"problem.receiver_failed.do": {
		"Tente de novo. Se continuar, envie à equipe técnica o texto de “Erro para a equipe técnica”. Se já foi pago por fora, encerre.",
		"Try again. If it goes on, send your engineers the text under “Error for your engineers”. " +
			"If payment was made elsewhere, mark it as settled."},
	"problem.receiver_stuck": {"Seu sistema travou ao processar", "Your system got stuck while processing"},
	"problem.receiver_stuck.means": {
		"O processamento não começou, não terminou a tempo, ou o serviço caiu no meio. O sistema tenta de novo automaticamente.",
		"Processing did not start, did not end in time, or the service died in the middle. It is tried again automatically."},
	"problem.receiver_stuck.do": {
		"Tente de novo. Se continuar, envie à equipe técnica o texto de “Erro para a equipe técnica”. Se já foi pago por fora, encerre.",
		"Try again. If it goes on, send your engineers the text under “Error for your engineers”. " +
			"If payment was made elsewhere, mark it as settled."},
	"problem.receiver_refused": {"Seu sistema diz que é de outra organização", "Your system says that it is another organization's"},
	"problem.receiver_refused.means": {
		"Ele não aceitou o evento, por entender que o documento não é de vocês. Não haverá nova tentativa automática.",
		"It turned the event down, because it takes the document for someone else's. It will not be tried again automatically."},
	"problem.receiver_refused.do": {
		"Se o documento é de vocês, peça à equipe técnica que corrija a organização no seu sistema, e tente de novo. Se não é, dispense.",
		"If the document is yours, ask your engineers to correct its organization in your system, and try again. If it is not, dismiss it."},
	"problem.completion_skipped": {"Assinado, mas seu sistema ignorou", "Signed, but your system skipped it"},
	"problem.completion_skipped.means": {
		"Todos assinaram, mas seu sistema respondeu que não tinha nada a fazer.",
		"Everyone has signed, but your system answered that it had nothing to do."},
	"problem.completion_skipped.do": {
		"Diga à equipe técnica: “nosso sistema está ignorando o evento de conclusão (DocCompleted)”. " +
			"Depois da correção, tente de novo. Se não havia mesmo nada a fazer, encerre.",
		"Tell your engineers: “our system is skipping the completion event (DocCompleted)”. " +
			"Once that is fixed, try again. If there really was nothing to do, mark it as settled."},
	"problem.stray": {"Documento finalizado sem cadastro", "A document ended without being registered"},
	"problem.stray.means": {
		"Um aviso diz que um documento de vocês foi assinado, cancelado ou expirou. Como ele não está cadastrado aqui, nada foi processado.",
		"A notice says that a document of yours was signed, was canceled or expired. It is not registered here, so nothing was processed."},
	"problem.stray.do": {
		"Procure-o nos seus registros. Se ainda falta processar, cadastre. Se já foi resolvido, encerre. Se não é de vocês, dispense.",
		"Look for it in your records. If it still has to be processed, register it. If it was handled, mark it as settled. " +
			"If it is not yours, dismiss it."},
	"problem.same_external_id": {"Dois documentos com a mesma referência", "Two documents have the same reference"},
	"problem.same_external_id.means": {
		"O novo não foi cadastrado nem processado, porque os dois podem ser o mesmo contrato.",
		"The new one was neither registered nor processed, because the two may be one contract."},
	"problem.same_external_id.do": {
		"Abra o novo e use “Ver todos com esta referência” para comparar. Se ele também deve ser processado, cadastre. Se é cópia, encerre.",
		"Open the new one, and compare with “See all that have this reference”. If it must be processed too, register it. " +
			"If it is a copy, mark it as settled."},
	"problem.imported": {"Documento importado espera sua decisão", "An imported document awaits your decision"},
	"problem.imported.means": {
		"Ele foi cadastrado em lote, e o evento já tinha acontecido. Seu sistema pode ter tratado o caso antes, então nada foi processado.",
		"It was registered with many others, after its event had happened. Your system may have handled it before, so nothing was processed."},
	"problem.imported.do": {
		"Confira nos seus registros. Se ainda falta processar, libere. Se já foi tratado, encerre.",
		"Look in your records. If it still has to be processed, release it. If it was handled, mark it as settled."},
	"problem.adopt_failed": {"Seu sistema deu erro ao reconhecer um documento", "Your system failed while recognizing a document"},
	"problem.adopt_failed.means": {
		"Chegou um aviso de um documento sem cadastro, e a busca por ele no seu sistema falhou. O sistema tenta de novo automaticamente.",
		"A notice came for a document that is not registered, and looking for it in your system failed. It is tried again automatically."},
	"problem.adopt_failed.do": {
		"Tente de novo. Se continuar, envie à equipe técnica o texto de “Erro para a equipe técnica”, ou cadastre-o à mão.",
		"Try again. If it goes on, send your engineers the text under “Error for your engineers”, or register it by hand."},
	"problem.pdf_failed": {"O PDF assinado ainda não foi guardado", "The signed PDF has not been kept yet"},
	"problem.pdf_failed.means": {
		"Não foi possível baixar ou salvar o arquivo. Isso não atrasa o processamento, e o sistema tenta de novo automaticamente.",
		"The file could not be fetched or saved. That does not hold up processing, and it is tried again automatically."},
	"problem.pdf_failed.do": {
		"Tente de novo. Se o cadastro está sem o número, informe-o. " +
			"Se continuar, envie à equipe técnica o texto de “Erro para a equipe técnica”.",
		"Try again. If the record has no number, add it. If it goes on, send your engineers the text under “Error for your engineers”."},
	"problem.api_failed": {"A consulta à Sonarview falhou", "Asking Sonarview failed"},
	"problem.api_failed.means": {
		"Ela não respondeu, ou respondeu algo inesperado. Um evento pode estar esperando por isso. O sistema tenta de novo automaticamente.",
		"It did not answer, or its answer was unexpected. An event may be waiting for it. It is tried again automatically."},
	"problem.api_failed.do": {
		"Espere alguns minutos e tente de novo. Se continuar, envie à equipe técnica o texto de “Erro para a equipe técnica”.",
		"Wait a few minutes and try again. If it goes on, send your engineers the text under “Error for your engineers”."},
	"problem.api_failed.over": {
		"A consulta voltou a funcionar. Clique em “Tentar de novo”.",
		"Sonarview is answering again. Click “Try again”."},
	"problem.not_found": {"A Sonarview não encontra o documento", "Sonarview cannot find the document"},
	"problem.not_found.means": {
		"O número cadastrado pode estar errado, ou o documento foi excluído lá.",
		"The registered number may be wrong, or the document was deleted there."},
	"problem.not_found.do": {
		"Procure-o no site da Sonarview. Se existe, corrija o número. Se foi excluído, encerre. " +
			"Se são muitos de uma vez, avise a equipe técnica.",
		"Look for it on Sonarview's site. If it exists, correct the number. If it was deleted, mark it as settled. " +
			"If many come at once, tell your engineers."},
	"problem.wrong_record": {"O cadastro não bate com a Sonarview", "The record does not match Sonarview's"},
	"problem.wrong_record.means": {
		"Na Sonarview, esse número tem outro token, outra referência ou outra organização. A resposta dela não é usada até isso ser corrigido.",
		"At Sonarview, that number has another token, reference or organization. Its answer is not used until that is corrected."},
	"problem.wrong_record.do": {
		"Confira o número e a referência no site da Sonarview e corrija o cadastro. Se os dois já estão certos, avise a equipe técnica.",
		"Check the number and the reference on Sonarview's site, and correct the record. If both are right already, tell your engineers."},
	"problem.unnumbered": {"Falta o número do documento", "The document's number is missing"},
	"problem.unnumbered.means": {
		"Sem o número não dá para consultar a Sonarview, nem para confirmar um aviso, nem para recuperar um que se perdeu.",
		"Without the number, Sonarview cannot be asked, either to confirm a notice or to recover one that was lost."},
	"problem.unnumbered.do": {
		"Ache o número nos registros de entrega da Sonarview, onde se chama envelopeId, e corrija o cadastro. " +
			"Se não tiver acesso, peça à equipe técnica. Se já foi resolvido, encerre.",
		"Find the number in Sonarview's delivery logs, where it is called envelopeId, and correct the record. " +
			"If you have no access, ask your engineers. If the case is over, mark it as settled."},
	"problem.unconfirmable": {"Recusa que não dá para confirmar", "A refusal cannot be confirmed"},
	"problem.unconfirmable.means": {
		"Um aviso diz que alguém recusou, mas não é comprovado, e a consulta à Sonarview não traz os signatários. A recusa não foi processada.",
		"A notice says that someone refused, but it is not proven, and Sonarview's answer lists no signers. The refusal was not processed."},
	"problem.unconfirmable.do": {
		"Envie à equipe técnica o texto de “Erro para a equipe técnica” e, feito o ajuste, tente de novo. " +
			"Ou confira no site da Sonarview, trate à mão e dispense.",
		"Send your engineers the text under “Error for your engineers”, and try again after their fix. " +
			"Or look on Sonarview's site, handle it by hand and dismiss it."},

	// The search.
	"search":           {"Buscar", "Search"},
	"search.hint":      {"Referência, número ou token", "Reference, number or token"},
	"search.found":     {"%s resultados para", "%s results for"},
	"search.found.one": {"1 resultado para", "1 result for"},
	"search.by_number": {
		"Encontrado pelo número na Sonarview, e não pela referência. Confira se é o documento que você procura.",
		"This was found by its number at Sonarview, and not by its reference. Check that it is the document that you want."},
	"search.claimed": {"só citado em um aviso", "only named in a notice"},
	"search.waiting": {"Aguardava assinaturas na última verificação.", "It was waiting for signatures at the last check."},
	"search.latest":  {"última atividade: %s", "last activity: %s"},
	"search.claims": {
		"Um resultado “só citado em um aviso” não tem essa referência no cadastro. " +
			"Esse dado veio do aviso e não foi confirmado: o documento pode ser de outra pessoa.",
		"A result that is “only named in a notice” has no such reference in its record. " +
			"That came from the notice and is not confirmed: the document may be someone else's."},
	"search.none": {"Nada encontrado para", "Nothing was found for"},
	"search.none.detail": {
		"Use a referência, o número ou o token completos, com as mesmas maiúsculas e minúsculas. A busca não acha nomes, e-mails nem CPFs.",
		"Use the whole reference, number or token, with the same capitals. The search does not find names, e-mail addresses or tax ids."},
	"search.none.untracked": {
		"Se o documento existe na Sonarview, ele não foi cadastrado aqui com esse dado. " +
			"Nem todo cadastro tem o número: tente a referência e o token. Se também não aparecer, avise a equipe técnica.",
		"If the document exists at Sonarview, it was not registered here under that. " +
			"Not every record has the number, so try the reference and the token. If those fail too, tell your engineers."},
	"twins": {"Há outro documento com a mesma referência", "Another document has the same reference"},
	"twins.do": {
		"Se for o mesmo contrato, encerre o que sobrou.",
		"If it is the same contract, mark the spare one as settled."},

	// The answer about one signature request.
	"answer.word":      {"processado", "processed"},
	"answer.processed": {"Assinado e %s.", "Signed and %s."},
	"answer.processed.detail": {
		"Todos assinaram, e seu sistema processou a conclusão: %s.",
		"Everyone has signed, and your system processed the completion: %s."},
	"answer.signed_only": {"Assinado por todos.", "Signed by everyone."},
	"answer.signed_only.detail": {
		"Não há nada pendente, nem registro aqui de que seu sistema tenha processado a conclusão.",
		"Nothing is pending, and there is no record here that your system processed the completion."},
	"answer.signed_problem": {"Assinado, mas há uma pendência.", "Signed, but there is a problem."},
	"answer.signed_problem.detail": {
		"Ninguém precisa assinar de novo, mas a conclusão não consta como processada. Veja abaixo o porquê.",
		"Nobody has to sign again, but the completion does not show as processed. See why below."},
	"answer.signed_dismissed": {"Assinado, mas a pendência foi dispensada.", "Signed, but the problem was dismissed."},
	"answer.signed_dismissed.detail": {
		"A conclusão não consta como processada. Se já foi pago por fora, encerre.",
		"The completion does not show as processed. If payment was made elsewhere, mark it as settled."},
	"answer.signed": {"Assinado, mas ainda não processado.", "Signed, but not processed yet."},
	"answer.signed.detail": {
		"Ninguém precisa assinar de novo. O aviso pode estar a caminho; para não esperar, use “Verificar agora”.",
		"Nobody has to sign again. The notice may be on its way; to save the wait, use “Check now”."},
	"answer.signed_done": {"Assinado, e encerrado como já resolvido.", "Signed, and marked as settled."},
	"answer.signed_done.detail": {
		"A conclusão não consta como processada. Se foi encerrado por engano, um administrador pode usar “Processar mesmo assim”.",
		"The completion does not show as processed. If that was a mistake, an administrator can use “Process anyway”."},
	"answer.done": {
		"Encerrado. Mesmo que assinem, nada será processado.",
		"Marked as settled. Even if they sign, nothing will be processed."},
	"answer.done.detail": {
		"Se foi encerrado por engano, um administrador pode usar “Processar mesmo assim” depois que todos assinarem.",
		"If that was a mistake, an administrator can use “Process anyway” once everyone has signed."},
	"answer.canceled":        {"O documento foi cancelado.", "The document was canceled."},
	"answer.canceled.detail": {"Ele foi cancelado antes de todos assinarem.", "It was canceled before everyone had signed."},
	"answer.expired":         {"O prazo para assinar terminou.", "The time to sign ran out."},
	"answer.expired.detail":  {"O documento expirou antes de todos assinarem.", "The document expired before everyone had signed."},
	"answer.refused":         {"Alguém se recusou a assinar.", "Someone refused to sign."},
	"answer.refused.by":      {"%s se recusou a assinar.", "%s refused to sign."},
	"answer.refused.reason":  {"O documento não foi concluído. Motivo: “%s”", "The document is not completed. Reason: “%s”"},
	"answer.refused.claim": {
		"O documento não foi concluído. Motivo, segundo o aviso: “%s”",
		"The document is not completed. Reason, according to the notice: “%s”"},
	"answer.refused.detail": {
		"O documento não foi concluído. Se o aviso trouxe um motivo, ele está no histórico.",
		"The document is not completed. If the notice gave a reason, it is in the history."},
	"answer.waiting": {"Ainda não concluído. Assinaturas: %s de %s.", "Not completed yet. Signatures: %s of %s."},
	"answer.waiting.detail": {
		"O documento só é concluído com a última assinatura. Veja abaixo a situação de cada signatário.",
		"The document is completed only by its last signature. See below where each signer stands."},
	"answer.open":        {"Ainda não concluído.", "Not completed yet."},
	"answer.open.detail": {"O documento só é concluído com a última assinatura.", "The document is completed only by its last signature."},
	"answer.unknown":     {"Não há conclusão confirmada aqui.", "No completion is confirmed here."},
	"answer.unknown.detail": {
		"Isso não prova que ninguém assinou. Na dúvida, confira no site da Sonarview.",
		"That does not prove that nobody has signed. If in doubt, look on Sonarview's site."},
	"answer.untracked": {"Este documento não está cadastrado.", "This document is not registered."},
	"answer.untracked.detail": {
		"Só temos o que os avisos dizem sobre ele, e seu sistema não processou nada. Ele pode ser de outra organização.",
		"All we have is what notices say about it, and your system has processed nothing. It may be another organization's."},
	"source.fresh": {"Conferido agora na Sonarview.", "Checked with Sonarview just now."},
	"source.stored": {
		"Não foi possível conferir na Sonarview agora. Esta página mostra o que está guardado, e pode estar desatualizada.",
		"Sonarview could not confirm this just now. This page shows what is stored, which may be out of date."},
	"source.mismatch": {
		"O cadastro precisa ser corrigido para conferir na Sonarview. Esta página mostra o que está guardado.",
		"The record must be corrected before Sonarview can confirm this. This page shows what is stored."},
	"source.no_number": {
		"Sem o número, não dá para conferir na Sonarview. Esta página mostra o que está guardado.",
		"Without the number, Sonarview cannot be asked. This page shows what is stored."},

	"signers":          {"Signatários", "Signers"},
	"signers.none":     {"Não temos a lista de signatários.", "We have no list of signers."},
	"signers.erased":   {"Os dados pessoais deste documento foram apagados.", "This document's personal data was erased."},
	"signers.pdf_kept": {"O PDF assinado continua guardado.", "The signed PDF is still kept."},
	"signers.from":     {"Segundo um aviso (%s). Pode ter mudado depois.", "According to a notice (%s). It may have changed since."},
	"signer.pending":   {"aguardando", "waiting"},
	"signer.notified":  {"ainda não assinou", "not signed yet"},
	"signer.viewed":    {"abriu, não assinou", "opened, not signed"},
	"signer.signed":    {"assinou", "signed"},
	"signer.declined":  {"recusou", "refused"},
	"signer.?":         {"situação desconhecida", "unknown state"},

	"status.draft":       {"rascunho", "draft"},
	"status.sent":        {"enviado", "sent"},
	"status.in_progress": {"em andamento", "in progress"},
	"status.completed":   {"concluído", "completed"},
	"status.canceled":    {"cancelado", "canceled"},
	"status.expired":     {"expirado", "expired"},
	"status.?":           {"situação desconhecida", "unknown state"},

	"event.doc_viewed":    {"Visualização", "View"},
	"event.doc_signed":    {"Última assinatura", "Last signature"},
	"event.doc_completed": {"Conclusão", "Completion"},
	"event.doc_refused":   {"Recusa", "Refusal"},
	"event.doc_canceled":  {"Cancelamento", "Cancellation"},
	"event.doc_expired":   {"Fim do prazo", "Expiry"},
	"event.?":             {"Tipo desconhecido", "Unknown type"},

	"record":            {"Cadastro", "Record"},
	"record.claimed":    {"Referência, segundo o aviso", "Reference, according to the notice"},
	"record.same":       {"Ver todos com esta referência", "See all that have this reference"},
	"record.no_number":  {"não informado", "not given"},
	"record.state":      {"Acompanhamento", "Follow-up"},
	"record.untracked":  {"Não cadastrado", "Not registered"},
	"record.done":       {"Encerrado como já resolvido", "Marked as settled"},
	"record.open":       {"Em curso", "Under way"},
	"record.closed":     {"Terminado", "Finished"},
	"record.next_check": {"Próxima verificação", "Next check"},
	"record.pdf":        {"SHA-256 do PDF", "SHA-256 of the PDF"},
	"grave":             {"Administração", "Administration"},
	"grave.detail":      {"Cada ação explica o que faz e pede confirmação.", "Each action says what it does, and asks you to confirm."},

	// The timeline.
	"timeline":           {"Histórico", "History"},
	"timeline.delivery":  {"Aviso recebido:", "Notice received:"},
	"timeline.hearsay":   {"Segundo o aviso:", "According to the notice:"},
	"timeline.arrivals":  {"chegou %s vezes", "came %s times"},
	"timeline.repeat":    {"repetição", "repeat"},
	"timeline.open":      {"detalhes", "details"},
	"timeline.event":     {"Seu sistema processou:", "Your system processed:"},
	"timeline.recovered": {"recuperado por consulta à Sonarview", "recovered by asking Sonarview"},
	"timeline.pdf":       {"PDF assinado guardado", "Signed PDF kept"},
	"timeline.check":     {"Última verificação na Sonarview:", "Last check with Sonarview:"},
	"timeline.by":        {"por", "by"},
	"timeline.newest":    {"Voltar aos mais recentes", "Back to the newest"},
	"timeline.older":     {"Mais antigos", "Older"},
	"last.dismiss":       {"Pendência dispensada", "Problem dismissed"},
	"last.replay":        {"Reprocessado pela última vez", "Last replayed"},

	"history.track":   {"Documento cadastrado", "Document registered"},
	"history.adopt":   {"Documento reconhecido e cadastrado pelo seu sistema", "Document recognized and registered by your system"},
	"history.done":    {"Encerrado como já resolvido", "Marked as settled"},
	"history.correct": {"Cadastro corrigido", "Record corrected"},
	"history.sync":    {"Verificação pedida", "Check requested"},
	"history.resend":  {"Reenvio do aviso pedido", "Resend of the notice requested"},
	"history.retry":   {"Nova tentativa pedida", "Retry requested"},
	"history.release": {"Liberado para processar", "Released for processing"},
	"history.dismiss": {"Pendências dispensadas", "Problems dismissed"},
	"history.replay":  {"Processado a pedido:", "Processed on request:"},
	"history.export":  {"Dossiê baixado", "Case file downloaded"},
	"history.erase":   {"Dados pessoais apagados", "Personal data erased"},

	"standing.proven": {"origem comprovada", "origin proven"},
	"standing.proven.means": {
		"A chave que assinou este aviso é só da sua organização.",
		"The key that signed this notice is your organization's alone."},
	"standing.confirmed": {"confirmado pela Sonarview", "confirmed by Sonarview"},
	"standing.confirmed.means": {
		"A Sonarview confirmou que o evento aconteceu. O resto do conteúdo veio do aviso e não foi confirmado.",
		"Sonarview confirmed that the event happened. The rest of the content came from the notice and is not confirmed."},
	"standing.unchecked": {"origem não comprovada", "origin not proven"},
	"standing.unchecked.means": {
		"Esse dado veio do aviso e não foi confirmado. O aviso pode ser de outra organização da conta. " +
			"É normal em uma repetição de um evento já processado.",
		"This came from the notice and is not confirmed. The notice may be from another organization of the account. " +
			"That is normal for a repeat of a processed event."},
	"standing.contradicted": {"desmentido", "contradicted"},
	"standing.contradicted.means": {
		"A Sonarview, o cadastro ou a própria chave do aviso diz outra coisa. Não confie neste conteúdo.",
		"Sonarview, the record or the notice's own key says otherwise. Do not trust this content."},

	"outcome.processed": {"processado", "processed"},
	"outcome.duplicate": {"o evento já estava processado", "the event was already processed"},
	"outcome.skipped":   {"nada foi feito", "nothing was done"},
	"outcome.ignored":   {"ignorado: encerrado ou dispensado", "ignored: settled or dismissed"},
	"outcome.rejected":  {"rejeitado", "rejected"},
	"outcome.untracked": {"guardado até o cadastro", "held until it is registered"},
	"outcome.held":      {"guardado até ser confirmado", "held until it is confirmed"},
	"outcome.failed":    {"falhou", "failed"},
	"outcome.running":   {"em nova tentativa", "being tried again"},

	"delivery":         {"Conteúdo do aviso", "Content of the notice"},
	"delivery.first":   {"Chegada", "Arrival"},
	"delivery.last":    {"Última repetição", "Last repeat"},
	"delivery.outcome": {"Resultado", "Outcome"},
	"delivery.key":     {"Chave", "Key"},
	"delivery.gone":    {"O conteúdo foi apagado.", "The content was erased."},
	"delivery.detail": {
		"Para a equipe técnica. Um conteúdo longo aparece cortado; o original está no dossiê.",
		"This is for your engineers. Long content is cut here; the original is in the case file."},

	// Actions. Each may have a label in bulk, an explanation, a box to tick, and a result.
	"action.pdf":      {"Baixar o PDF", "Download the PDF"},
	"action.export":   {"Baixar o dossiê", "Download the case file"},
	"action.sync":     {"Verificar agora", "Check now"},
	"action.sync.did": {"Verificação feita. A página já mostra o resultado.", "The check is done. This page shows the result."},
	"action.resend":   {"Pedir à Sonarview que reenvie o aviso", "Ask Sonarview to resend the notice"},
	"action.resend.did": {
		"A Sonarview aceitou o pedido de reenvio. Atualize a página em instantes.",
		"Sonarview accepted the request to resend. Reload this page in a moment."},

	"action.retry":     {"Tentar de novo", "Try again"},
	"action.retry.all": {"Tentar todos de novo", "Try all again"},
	"action.retry.means": {
		"O que falhou é tentado de novo agora. O que já foi processado não se repete.",
		"What failed is tried again now. What was processed is not repeated."},
	"action.retry.did": {
		"Nova tentativa pedida. Se a pendência ainda aparece, atualize a página em instantes.",
		"A retry was requested. If the problem still shows, reload this page in a moment."},

	"action.track": {"Cadastrar", "Register"},
	"action.track.means": {
		"Seu sistema vai processar os eventos deste documento, inclusive os que já aconteceram. " +
			"Se uma conclusão gera pagamento, ele pode sair agora.",
		"Your system will process this document's events, also those that have happened. If a completion causes a payment, it may go out now."},
	"action.track.sure": {
		"Conferi: o documento é nosso e ainda não foi tratado.",
		"I have checked: it is ours, and has not been handled yet."},
	"action.track.did": {"Documento cadastrado.", "The document is registered."},

	"action.correct": {"Corrigir o cadastro", "Correct the record"},
	"action.correct.means": {
		"O documento é verificado logo depois, e seu sistema processa o que já aconteceu: um pagamento pode sair agora. " +
			"Se o caso já foi tratado por fora, volte e use “Encerrar”. Um campo vazio fica como está.",
		"The document is checked right after, and your system processes what has happened, so a payment may go out now. " +
			"If the case was already handled elsewhere, go back and use “Mark as settled”. An empty field stays as it is."},
	"action.correct.sure": {"Conferi estes dados.", "I have checked these details."},
	"action.correct.did":  {"Cadastro salvo.", "The record is saved."},

	"action.done":     {"Encerrar", "Mark as settled"},
	"action.done.all": {"Encerrar todos", "Mark all as settled"},
	"action.done.means": {
		"Um documento encerrado conta como já resolvido. Nada mais dele é processado automaticamente, nem uma assinatura futura. " +
			"Se for engano, um administrador pode usar “Processar mesmo assim”. Na Sonarview nada muda.",
		"Nothing more of a settled document is processed automatically, not even a later signature. " +
			"After a mistake, an administrator can use “Process anyway”. Nothing changes at Sonarview."},
	"action.done.sure": {"Conferi que não falta processar nada.", "I have checked that nothing is left to process."},
	"action.done.did":  {"Documento encerrado.", "The document is marked as settled."},

	"action.release":     {"Liberar", "Release"},
	"action.release.all": {"Liberar todos", "Release all"},
	"action.release.means": {
		"Seu sistema vai processar agora os eventos que esperavam. Se o caso já foi tratado por fora, um pagamento pode sair duas vezes.",
		"Your system will now process the events that were waiting. If the case was handled elsewhere, a payment may be made twice."},
	"action.release.sure": {"Conferi que isto ainda não foi tratado.", "I have checked that this has not been handled yet."},
	"action.release.did":  {"Eventos liberados.", "The events are released."},

	"action.dismiss":     {"Dispensar", "Dismiss"},
	"action.dismiss.all": {"Dispensar todos", "Dismiss all"},
	"action.dismiss.means": {
		"As pendências atuais do documento saem da lista. Um evento em que seu sistema falhou só volta a ser tentado se alguém o liberar.",
		"The document's present problems leave the list. An event on which your system failed is tried again only if someone releases it."},
	"action.dismiss.sure": {"Sei que dispensar não resolve a causa.", "I know that dismissing does not fix the cause."},
	"action.dismiss.did":  {"Pendências dispensadas.", "The problems are dismissed."},
	"dismiss_or_done": {
		"Dispensar só tira a pendência da lista, e Encerrar dá o documento por resolvido. Se já foi pago por fora, encerre.",
		"Dismiss only takes the problem off the list, and “Mark as settled” ends the case. If payment was made elsewhere, mark it as settled."},

	"action.erase": {"Apagar dados pessoais", "Erase personal data"},
	"action.erase.means": {
		"Baixe o dossiê antes, se puder precisar dele. Isto apaga daqui o conteúdo dos avisos, os erros e as notas. " +
			"Ficam o cadastro, as datas e o PDF assinado. Nada é apagado na Sonarview nem no seu sistema.",
		"Download the case file first, if you may need it. This erases the notices' content, the errors and the notes. " +
			"The record, the dates and the signed PDF stay, as does all at Sonarview and in your system."},
	"action.erase.sure": {"Sei que não dá para desfazer.", "I know that this cannot be undone."},
	"action.erase.did": {
		"Dados pessoais apagados. Se havia um PDF assinado, ele continua guardado.",
		"The personal data is erased. If there was a signed PDF, it is still kept."},
	"action.erase-claims": {"Apagar dados pessoais (LGPD)", "Erase personal data (LGPD)"},
	"action.erase-claims.means": {
		"Baixe antes o dossiê de cada documento, se puder precisar dele. Isto apaga o conteúdo de todo aviso que cita esta referência. " +
			"Se um documento está cadastrado com ela, apaga também os dados pessoais dele, menos o PDF assinado.",
		"Download each document's case file first, if you may need it. This erases the content of every notice that names this reference. " +
			"If a document is registered under it, its personal data goes too, but for the signed PDF."},
	"action.erase-claims.sure": {"Sei que não dá para desfazer.", "I know that this cannot be undone."},

	"action.replay": {"Reprocessar", "Replay"},
	"action.replay.means": {
		"Seu sistema recebe de novo o que já processou, e pode repetir tudo o que fez, inclusive um pagamento ou um e-mail.",
		"Your system gets again what it has already processed, and may repeat all that it did, including a payment or an e-mail."},
	"action.replay.sure": {"A equipe técnica confirmou que é seguro repetir.", "Our engineers have confirmed that it is safe to repeat."},
	"action.replay.did":  {"Evento reprocessado.", "The event is replayed."},

	"action.run": {"Processar mesmo assim", "Process anyway"},
	"action.run.means": {
		"Para um documento encerrado por engano. Seu sistema processa o evento escolhido uma vez, se ele aconteceu de fato. " +
			"Se o caso já foi tratado por fora, um pagamento pode sair duas vezes. O documento segue encerrado.",
		"This is for a document that was marked as settled by mistake. Your system processes the chosen event once, if it really happened. " +
			"If the case was handled elsewhere, a payment may be made twice. The document stays settled."},
	"action.run.sure": {"Conferi que isto ainda não foi tratado.", "I have checked that this has not been handled yet."},
	"action.run.did":  {"Evento processado.", "The event is processed."},

	"failed.action": {
		"Nem tudo deu certo. Veja abaixo como o documento ficou. Se acontecer de novo, envie este erro à equipe técnica.",
		"Not everything worked. See below how the document stands. If it happens again, send this error to your engineers."},
	"failed.download": {
		"Não foi possível baixar. Se o PDF sumiu ou foi danificado, “Verificar agora” busca outro. " +
			"Se continuar, envie este erro à equipe técnica.",
		"The download failed. If the PDF is missing or damaged, “Check now” fetches it again. " +
			"If it goes on, send this error to your engineers."},

	"field.token":        {"Token", "Token"},
	"field.number":       {"Número na Sonarview", "Number at Sonarview"},
	"field.external_id":  {"Referência", "Reference"},
	"field.organization": {"Organização", "Organization"},
	"field.type":         {"Evento", "Event"},
	"field.note":         {"Motivo", "Reason"},
	"field.number.hint": {
		"Só algarismos. Nos registros de entrega da Sonarview, ele se chama envelopeId. " +
			"Se não tiver acesso, peça à equipe técnica. Sem ele, pode não ser possível confirmar os eventos.",
		"Digits only. In Sonarview's delivery logs, it is called envelopeId. " +
			"If you have no access, ask your engineers. Without it, the events may be impossible to confirm."},
	"field.external_id.hint": {
		"O código do documento no seu sistema, igual ao que foi informado à Sonarview.",
		"The document's code in your system, exactly as it was given to Sonarview."},
	"field.external_id.claimed": {
		"Esse dado veio do aviso e não foi confirmado. Confira nos seus registros que esta referência é deste documento.",
		"This came from the notice and is not confirmed. Check in your records that it is this document's reference."},
	"field.organization.hint": {"Em geral, não é preciso mexer aqui.", "You can usually leave this as it is."},
	"field.note.hint":         {"Fica no histórico, com o seu nome.", "It stays in the history, with your name."},

	// Work in batches.
	"bulk.count":     {"São %s pendências.", "There are %s problems."},
	"bulk.count.one": {"É 1 pendência.", "There is 1 problem."},
	"bulk.first":     {"As primeiras da lista:", "The first on the list:"},
	"bulk.detail": {
		"As que surgirem depois de você abrir esta página ficam de fora.",
		"Any that appear after you opened this page are left out."},

	"action.replay-all": {"Reprocessar um período", "Replay a period"},
	"replay.means": {
		"Use depois que a equipe técnica corrigir um erro. Primeiro você vê quantos eventos são; nada acontece até você confirmar.",
		"Use this after your engineers have fixed a bug. You first see how many events there are; nothing happens until you confirm."},
	"replay.from":   {"Processados de", "Processed from"},
	"replay.to":     {"Até", "To"},
	"replay.period": {"de %s a %s", "from %s to %s"},
	"replay.zone":   {"Os dois dias entram por inteiro, no fuso %s.", "Both days are included whole, in the time zone %s."},
	"replay.again":  {"Este período já foi reprocessado antes?", "Was this period replayed before?"},
	"replay.since":  {"Incluir os que foram reprocessados antes de", "Include those that were replayed before"},
	"replay.since.hint": {
		"Deixe em branco, a menos que a equipe técnica informe data e hora.",
		"Leave this empty, unless your engineers give you a date and time."},
	"replay.invalid": {
		"Confira as datas: o início não pode vir depois do fim, e nem ele nem o horário da correção podem estar no futuro.",
		"Check the dates: the start cannot be after the end, and neither it nor the time of the fix can be in the future."},
	"replay.count":     {"Contar os eventos", "Count the events"},
	"replay.found":     {"%s eventos serão reprocessados", "%s events will be replayed"},
	"replay.found.one": {"1 evento será reprocessado", "1 event will be replayed"},
	"replay.over":      {"Mais de %s eventos serão reprocessados", "Over %s events will be replayed"},
	"replay.none":      {"Nenhum evento para reprocessar", "There is no event to replay"},
	"replay.none.detail": {
		"Não há eventos desse tipo no período, ou todos já foram reprocessados.",
		"The period has no event of that type, or all have been replayed."},
	"replay.batches": {
		"O trabalho é feito em lotes. Você pode parar e retomar depois com os mesmos dados, sem repetir nenhum evento.",
		"The work is done in batches. You can stop, and resume later with the same choices, and no event is repeated."},

	"progress":              {"Andamento", "Progress"},
	"progress.going":        {"Este lote terminou. Ainda há mais.", "This batch is done. There is more."},
	"progress.going.detail": {"Você pode parar aqui. O que já foi feito está salvo.", "You can stop here. What is done is saved."},
	"progress.over":         {"Pronto.", "Done."},
	"progress.partly":       {"Terminou, mas nem tudo deu certo.", "Finished, but not all went through."},
	"progress.done":         {"Feitos", "Done"},
	"progress.failed":       {"Com erro", "Failed"},
	"progress.skipped":      {"Deixados de fora", "Left out"},
	"progress.left":         {"Faltam", "Left"},
	"progress.next":         {"Continuar", "Continue"},
	"progress.stop":         {"Parar por aqui", "Stop here"},
	"progress.retry": {
		"As novas tentativas foram pedidas e rodam em seguida. As pendências somem da visão geral conforme dão certo.",
		"The retries were requested, and run next. The problems leave the overview as they succeed."},
	"progress.skipped.detail": {
		"Os deixados de fora têm também outra pendência. Abra-os pela visão geral e decida um a um.",
		"Those that were left out have another problem too. Open them from the overview, and decide on each."},
	"progress.failed.detail": {"Os que falharam aparecem na visão geral.", "Those that failed are in the overview."},
	"progress.failed.replay": {
		"Cada lote mostra seus erros: envie-os à equipe técnica. Reprocessar o mesmo período tenta só os que faltaram.",
		"Each batch shows its own errors: send them to your engineers. Replaying the same period tries only those that are left."},

	// What keeps a page from being shown, or an action from being done.
	"login.needed": {"Informe o usuário e a senha para entrar.", "Give the user name and the password to get in."},
	"login.short": {
		"Ninguém pode entrar, porque a senha configurada tem menos de 12 caracteres. Avise a equipe técnica.",
		"Nobody can get in, because the password given to console.Password has under 12 characters. Tell your engineers."},
	"error.login":        {"Você não tem acesso a esta página.", "You have no access to this page."},
	"error.login.detail": {"Entre com a sua conta, ou peça acesso à equipe técnica.", "Log in, or ask your engineers for access."},
	"error.role":         {"Seu acesso não permite isto.", "Your access does not allow this."},
	"error.role.detail":  {"Nada foi feito. Peça a um administrador.", "Nothing was done. Ask an administrator."},
	"error.origin":       {"Este pedido veio de outro site.", "This request came from another site."},
	"error.origin.detail": {
		"Nada foi feito. Se você usou um botão daqui mesmo, diga à equipe técnica: “o proxy precisa repassar o cabeçalho Host”.",
		"Nothing was done. If you used a button on these pages, tell your engineers: “the proxy must pass the Host header on”."},
	"error.no_page":            {"Esta página não existe.", "This page does not exist."},
	"error.no_page.detail":     {"O endereço pode estar incompleto.", "The address may be incomplete."},
	"error.no_document":        {"Este documento não foi encontrado.", "This document was not found."},
	"error.no_document.detail": {"O endereço pode estar incompleto. Tente a busca.", "The address may be incomplete. Try the search."},
	"error.form":               {"O formulário chegou incompleto.", "The form came incomplete."},
	"error.form.detail":        {"Nada foi feito. Abra a página de novo e confirme.", "Nothing was done. Open the page again and confirm."},
	"error.number":             {"O número não é válido.", "The number is not valid."},
	"error.number.detail":      {"Nada foi salvo. Use só algarismos, como em 1042.", "Nothing was saved. Use only digits, as in 1042."},
	"error.changed":            {"Surgiu uma nova pendência neste documento.", "This document has a new problem."},
	"error.changed.detail":     {"Nada foi dispensado. Veja-a antes de decidir.", "Nothing was dismissed. Look at it before you decide."},
	"error.dismissed": {
		"Alguém dispensou a pendência depois que você abriu a página.",
		"Someone dismissed the problem after you opened the page."},
	"error.dismissed.detail":   {"Nada foi liberado. Leia o motivo antes de decidir.", "Nothing was released. Read the note before you decide."},
	"error.already_ran":        {"Isto já tinha sido feito.", "This had been done already."},
	"error.already_ran.detail": {"Nada foi repetido. Veja o histórico.", "Nothing was repeated. See the history."},
	"error.ambiguous":          {"Vários documentos têm esta referência.", "Several documents have this reference."},
	"error.ambiguous.detail": {
		"Nada foi apagado. Volte à busca, abra cada resultado e apague os dados dele.",
		"Nothing was erased. Go back to the search, open each result, and erase its data."},
	"error.database": {"Não foi possível consultar o banco de dados.", "The database could not be reached."},
	"error.database.detail": {
		"Atualize a página em instantes. Se continuar, envie este erro à equipe técnica agora: os avisos também podem estar sendo recusados.",
		"Reload the page in a moment. If it goes on, send this error to your engineers now: notices may be getting refused too."},
}
