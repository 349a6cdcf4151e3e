"""Chinese terms in banners, footers, contact forms and out-of-office replies."""

from channels.email.parsing.languages.vocabulary import AbsencePhrases, EmailVocabulary

VOCABULARY = EmailVocabulary(
    message=r"邮件|郵件|电邮|電郵|信件",
    self_reference=r"[此本该該这這]封?(?:电子|電子)?(?:邮件|郵件|电邮|電郵|信件)",
    external=r"(?:来自|來自|源自).{0,8}(?:外部|以外|之外)|外部(?:邮件|郵件|发件人|寄件者|信件)",
    caution=r"注意|警告|警惕|谨防|謹防|提醒|声明|聲明",
    link=r"链接|連結|鏈接|附件|发件人|寄件者",
    advice=r"请勿|請勿|切勿|除非|请不要|請不要|请谨慎",
    conditional=r"如果?[您你]|若[您你非]|如非",
    confidential=r"保密|机密|機密",
    recipient=r"收件人|收件者",
    misdelivery=r"误收|誤收|错收|錯收|错误地?收到",
    legal=r"(?:禁止|严禁|嚴禁|不得).{0,40}(?:复制|複製|披露|散发|泄露)|不承担任何|不承擔任何",
    fraud=r"诈骗|詐騙|欺诈|钓鱼|釣魚|可疑",
    credentials=r"银行账[户号]|銀行帳[戶號]|收款账[户号]|密码|密碼|验证码",
    policy=r"(?:绝不|絕不|不会|不會).{0,20}(?:更改|变更|變更|索取|索要|要求)",
    verification=r"(?:汇款|匯款|付款|转账|轉帳)之?前",
    personal=r"我(?![们們司公])|有人|昨天|今天|被[盗盜骗騙]",
    threat=r"起诉|法律行动|报警",
    possibility=r"可能|保留",
    deadline=r"\d+(?:天|日|个工作日)内|明天",
    form=r"表单|表單|新留言",
    message_label=r"留言(?:内容|內容)?|内容|內容|问题|問題|消息|訊息",
    subject_label=r"主题|主旨|主題",
    contact_label=r"姓名|名字|(?:电子)?邮箱|電子郵件|电话|電話|手机|公司|国家",
    metadata_label=r"ip ?地址|提交时间",
)

ABSENCE_PHRASES = AbsencePhrases(
    out_of_office=r"不在(?:办公室|辦公室|公司)",
    away=r"休假|休年假|出差|请假|請假|外出|假期",
    automatic=r"自[动動]回[复覆]",
    formula=r"[如若]有(?:[紧緊]急|急事)|[无無]法(?:及时|及時|即時)?(?:回[复覆]|查[看收])|回[来來][后後]|您的?[来來]信",
    referral=r"[联聯][系繫絡](?!我)",
    request=r"[订訂][单單]|退[款货貨]|包裹|快[递遞]|[发發送][货貨票]|取消|[帮幫]我|[给給]我|[吗嗎]",
    vocabulary="您 你 好 我 本人 正 在 不在 目前 现 現 将 將 于 於 从 從 至 到 年 月 日 号 號 的 是 这 這 已 收到 "
    "会 會 请 請 办公室 辦公室 公司 休假 休年假 出差 请假 請假 外出 假期 期间 期間 中 自动 自動 回复 回覆 如 若 "
    "有 紧急 緊急 急事 事项 事項 事宜 事务 事務 无法 無法 及时 及時 查看 查收 回来 回來 返回 后 後 尽快 盡快 儘快 "
    "给 給 感谢 感謝 谢谢 謝謝 来信 來信 邮件 郵件 联系 聯繫 聯絡 同事 上班 可能 亲自 最近 不便 谅解 諒解 敬",
)
