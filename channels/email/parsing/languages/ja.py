"""Japanese terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"メール|メッセージ",
    self_reference=r"(?:この|本)(?:電子)?(?:メール|メッセージ)",
    external=r"(?:社外|外部|組織外)(?:から|より|の送信者|メール)",
    caution=r"注意|警告|重要",
    link=r"リンク|添付|送信者|url",
    advice=r"(?:クリック|開い|開か|開封).{0,20}(?:ないで|ないよう|注意)",
    conditional=r"場合",
    confidential=r"機密|秘密",
    recipient=r"宛先|受信者|名宛人",
    misdelivery=r"誤って|誤送信|お心当たり",
    legal=r"(?:複製|転送|開示).{0,40}(?:禁止|禁じ)|責任を負いません",
    fraud=r"詐欺|フィッシング|不審|なりすまし",
    credentials=r"振込先|口座|パスワード|暗証番号",
    policy=r"ことは(?:一切|絶対に)?(?:ありません|ございません)",
    verification=r"(?:振込|振り込み|送金)の?前に",
    personal=r"私|昨日|今日|(?:利用|請求|変更)されました|乗っ取|盗まれ|ですか|ますか",
    threat=r"法的措置|訴訟",
    possibility=r"場合があ|可能性",
    deadline=r"\d+日(?:以内|まで)|明日",
    form=r"フォーム",
    message_label=r"お問い?合わ?せ内容|メッセージ(?:本文)?|本文|内容",
    subject_label=r"件名|題名",
    contact_label=r"差出人|お?名前|氏名|フリガナ|メール(?:アドレス)?|電話番号|会社名",
    metadata_label=r"ipアドレス|送信日時",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"不在に(?:して|させて)|不在(?:です|となり|通知)|オフィスを離れ",
    away=r"不在|休暇|出張|休業|お休み",
    automatic=r"自動(?:返信|応答|送信)",
    formula=r"緊急の|お急ぎの|戻り次第|(?:メール|ご連絡)(?:を?いただき)?ありがとう",
    referral=r"までご?連絡",
    request=r"注文|返金|返品|荷物|配[送達]|発送|キャンセル|解約|届|ですか|ますか",
    vocabulary="年 月 日 不在 通知 オフィス 離 休暇 出張 休業 休 中 自動 返信 応答 送信 緊急 急 場合 用件 戻 次第 "
    "メール 連絡 世話 願 了承 迷惑 不便 出社 以降 順次 確認 対応 期間 間 現在 申 上 訳 下記 予定 致 遅 頂",
)
